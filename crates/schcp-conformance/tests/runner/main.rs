//! The runner against real hosts: honest, broken and hostile.

mod broken;
mod honest;
mod hostile;
mod safety;
mod wrapped;
