//! The program as users meet it: small plans through the command line and the REST API.
#![cfg(unix)]

mod board;
mod c_code;
mod cases;
mod command_line;
mod comparisons;
mod evidence;
mod faults;
mod ladder;
mod links;
mod logs;
mod plans;
mod power_on;
mod properties;
mod reports;
mod rest;
mod resuming;
mod sequences;
mod support;
mod versions;
