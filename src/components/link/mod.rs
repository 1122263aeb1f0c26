//! Devices at the far end of a link, which speak the line protocol.

mod address;
mod board;
mod device;
mod kind;
mod pool;
mod process;
mod protocol;
mod stream;
mod transport;

pub use address::{Address, Link};
pub use board::VirtualBoard;
pub use device::LinkDevice;
pub use kind::{PROCESS, SERIAL, SOCKET, link_of};
pub use pool::Links;
pub use protocol::{Session, read_numbers};
pub use stream::Transport;
pub use transport::{Port, ports};
