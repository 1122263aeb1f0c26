//! Starting and stopping the virtual board.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::State;
use super::guard::{Body, Failure, Reply};
use crate::components::link::VirtualBoard;
use crate::lock;

/// The virtual board.
#[derive(Serialize, ToSchema)]
pub struct Firmware {
    running: bool,
    port: Option<u16>,
}

impl From<&Option<VirtualBoard>> for Firmware {
    fn from(board: &Option<VirtualBoard>) -> Self {
        Self { running: board.is_some(), port: board.as_ref().map(|board| board.port) }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FirmwareRequest {
    /// 5555 by default; 0 picks a free one.
    port: Option<u16>,
}

#[utoipa::path(get, path = "/api/firmware", responses((status = 200, body = Firmware)))]
pub async fn firmware(app: State) -> Json<Firmware> {
    Json((&*lock(&app.board)).into())
}

#[utoipa::path(post, path = "/api/firmware", request_body = FirmwareRequest, responses((status = 200, body = Firmware)))]
pub async fn start_firmware(app: State, Body(FirmwareRequest { port }): Body<FirmwareRequest>) -> Reply {
    app.0
        .answer(move |app, _| {
            let mut board = lock(&app.board);
            if board.as_ref().is_none_or(|board| port.is_some_and(|port| port != 0 && port != board.port)) {
                let port = port.unwrap_or(5555);
                *board = Some(VirtualBoard::start(port).map_err(|error| {
                    Failure::bad(format!("cannot listen on port {port}: {error}; choose another, or 0 for any"))
                })?);
            }
            Ok(Firmware::from(&*board))
        })
        .await
}

#[utoipa::path(delete, path = "/api/firmware", responses((status = 200, body = Firmware)))]
pub async fn stop_firmware(app: State) -> Reply {
    app.0
        .answer(|app, _| {
            *lock(&app.board) = None;
            Ok(Firmware::from(&None))
        })
        .await
}
