"""Devices on links. The boards that are threads of this process answer only if the interpreter is let go of."""

import os
import socket
import threading

import pytest

import xiloop
from xiloop import PID, ActuatorPlant, CampaignRunner, DeviceError, LoopEngine, PIDDevice, SerialDevice, SocketDevice


class InPython(ActuatorPlant):
    def step(self, command, dt):
        return super().step(command, dt)


def answer(lines, send, reply):
    for line in lines:
        send((reply if line.startswith(b"T") else b"OK") + b"\n")


@pytest.fixture
def fake_board():
    """Starts a board for one connection, which gives the same reply to every tick."""

    def serve(server, reply):
        with server, server.accept()[0] as link:
            answer(link.makefile("rb"), link.sendall, reply)

    def fake_board(reply):
        server = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=serve, args=(server, reply), daemon=True).start()
        return SocketDevice(port=server.getsockname()[1], timeout=60)

    return fake_board


@pytest.mark.parametrize("plant", [ActuatorPlant(), InPython()])
def test_a_board_agrees_with_the_model(board, plant):
    model = LoopEngine(PIDDevice(PID(kp=3)), ActuatorPlant()).run(1, 0.3)
    with SocketDevice("127.0.0.1", board, {"kp": 3}, 60) as device:
        # The board has single precision.
        assert LoopEngine(device, plant).run(1, 0.3).measurement == pytest.approx(model.measurement, abs=1e-5)


def test_a_link_is_stepped_by_hand_and_by_a_subclass(board):
    class Halved(SocketDevice):
        def step(self, measurement, dt):
            return super().step(measurement, dt) / 2

    with Halved(port=board, params={"kp": 3, "ki": 0, "kd": 0}, timeout=60) as device:
        for _ in range(2):
            assert LoopEngine(device, ActuatorPlant()).run(1, 0.01).command[0] == 1.5
    with SocketDevice(port=board, params={"kp": 3, "ki": 0, "kd": 0}, timeout=60) as device:
        device.reset()
        device.set_setpoint(2)
        assert device.step(0.5, 0.001) == 4.5
        assert LoopEngine(device, ActuatorPlant()).run(1, 0.01).command[0] == 3


@pytest.mark.parametrize("plant", [ActuatorPlant(), InPython()])
def test_other_threads_run_while_a_link_waits(fake_board, plant, proportional):
    assert LoopEngine(fake_board(b"0.25"), plant).run(1, 0.01).command == [0.25] * 11
    proportional["scenarios"][0]["duration"] = 0.1
    assert CampaignRunner(fake_board(b"0.25"), plant).run(proportional).metrics["step"]["peak_command"] == 0.25


def test_a_bad_reply_is_an_error(fake_board, proportional):
    with pytest.raises(DeviceError, match="ovf"):
        LoopEngine(fake_board(b"ovf"), ActuatorPlant()).run(1, 1)
    with pytest.raises(DeviceError, match="nan"):
        fake_board(b"nan").step(0, 0.001)
    with pytest.raises(DeviceError, match="ovf"):
        CampaignRunner(fake_board(b"ovf"), ActuatorPlant()).run(proportional, out="kept")
    assert xiloop.open("kept").verdict == "ERROR"


def test_a_serial_port():
    board, port = os.openpty()
    with open(board, "rb", buffering=0) as lines:

        def serve():
            # Reading fails once both ends of the port are closed.
            with pytest.raises(OSError):
                answer(lines, lambda text: os.write(board, text), b"0.5")

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            result = LoopEngine(SerialDevice(os.ttyname(port), 9600, None, 60), ActuatorPlant()).run(1, 0.01)
        finally:
            os.close(port)
            thread.join()
    assert result.command == [0.5] * 11
    with pytest.raises(DeviceError, match="absent"):
        LoopEngine(SerialDevice(os.path.abspath("absent"), boot_timeout=0.01), ActuatorPlant()).run(1, 1)
