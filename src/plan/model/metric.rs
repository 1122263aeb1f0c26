//! The built-in metrics' names and meanings.

macro_rules! metrics {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Metric {
            $(#[doc = $meaning] $variant,)*
        }

        impl Metric {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }
    };
}

metrics! {
    RiseTime "rise_time_s" "Seconds from 10 % to 90 % of the step",
    Overshoot "overshoot_pct" "How far the signal passes the reference, in percent of the step",
    SteadyStateError "steady_state_error" "The last distance between reference and signal",
    SettlingTime "settling_time_s" "Seconds until the signal enters its band for the last time",
    Final "final" "The signal's last value",
    PeakCommand "peak_command" "The command's largest magnitude",
    Undershoot "undershoot_pct" "How far the signal goes the wrong way, in percent of the step",
    RmsCommand "rms_command" "The command's root mean square",
    PeakError "peak_error" "The error's largest magnitude",
    Iae "iae" "The integral of the error's magnitude",
    Ise "ise" "The integral of the error's square",
    Itae "itae" "The integral of time times the error's magnitude",
    Min "min" "The signal's smallest value",
    Max "max" "The signal's largest value",
    Mean "mean" "The signal's mean",
    Rms "rms" "The signal's root mean square",
    Ripple "ripple" "The signal's range over the window, or else over the last tenth of the run",
    Amplitude "amplitude" "Half the range of the signal's component at `hz`",
    Gain "gain_db" "The signal's component at `hz` against the reference's, in decibels",
    Phase "phase_deg" "The phase of the signal's component at `hz` against the reference's; a lag is negative",
    Thd "thd_pct" "Harmonics 2 to 40 of `hz`, in percent of the component at `hz`",
    GainMargin "gain_margin_db" "The least change of the loop's gain that makes it unstable",
    PhaseMargin "phase_margin_deg" "The least change of the loop's phase that makes it unstable",
    DelayMargin "delay_margin_s" "The least further dead time that makes the loop unstable",
    Bandwidth "bandwidth_hz" "Where the closed loop falls 3 dB below its gain at rest",
}

impl Metric {
    /// The six that every run has.
    pub const STANDARD: [Self; 6] =
        [Self::RiseTime, Self::Overshoot, Self::SteadyStateError, Self::SettlingTime, Self::Final, Self::PeakCommand];

    /// The signal that it measures unless told otherwise.
    pub fn default_signal(self) -> &'static str {
        if matches!(self, Self::PeakCommand | Self::RmsCommand) || self.is_margin() { "command" } else { "measurement" }
    }

    /// Whether it is of the loop's frequency response, and not of a trace.
    pub fn is_margin(self) -> bool {
        matches!(self, Self::GainMargin | Self::PhaseMargin | Self::DelayMargin | Self::Bandwidth)
    }

    pub fn has_unit_of_signal(self) -> bool {
        use Metric::*;
        matches!(
            self,
            SteadyStateError
                | Final
                | PeakCommand
                | RmsCommand
                | PeakError
                | Min
                | Max
                | Mean
                | Rms
                | Ripple
                | Amplitude
        )
    }

    /// Whether it is of a signal's component at one frequency.
    pub fn is_at_frequency(self) -> bool {
        matches!(self, Self::Amplitude | Self::Gain | Self::Phase | Self::Thd)
    }

    pub fn needs_reference(self) -> bool {
        use Metric::*;
        matches!(
            self,
            RiseTime
                | Overshoot
                | Undershoot
                | SettlingTime
                | SteadyStateError
                | PeakError
                | Iae
                | Ise
                | Itae
                | Gain
                | Phase
        )
    }
}
