"""XiLoop, a test bench for control loops.

`run` runs a plan and `open` opens the evidence that one left. `LoopEngine` runs a single step. Subclass `Plant` or
`Device` to put Python in the loop.
"""

from ._xiloop import VERSION, BenchError, DeviceError, EvidenceError, PlanError
from .campaign import Tuned, run, tune
from .devices import PID, Device, PIDDevice, SerialDevice, SocketDevice
from .engine import LoopEngine, LoopResult, step_metrics
from .evidence import Evidence, Requirement
from .evidence import open as open
from .plants import ActuatorPlant, FirstOrderPlant, Plant, TransferFunctionPlant
from .runner import CampaignResult, CampaignRunner, RequirementResult
from .table import Table

__version__: str = VERSION

# `open` is left out, so that `from xiloop import *` does not hide the built-in one.
__all__ = [
    "PID",
    "ActuatorPlant",
    "BenchError",
    "CampaignResult",
    "CampaignRunner",
    "Device",
    "DeviceError",
    "Evidence",
    "EvidenceError",
    "FirstOrderPlant",
    "LoopEngine",
    "LoopResult",
    "PIDDevice",
    "PlanError",
    "Plant",
    "Requirement",
    "RequirementResult",
    "SerialDevice",
    "SocketDevice",
    "Table",
    "TransferFunctionPlant",
    "Tuned",
    "run",
    "step_metrics",
    "tune",
]
