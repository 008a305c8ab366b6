//! Serving a socket, with limits on slow clients and a graceful end.

use std::time::Duration;

use axum::extract::ConnectInfo;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::Server;
use super::connections::{Connections, Turn};

/// It also ends a connection that is idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

impl Server {
    /// Serves plain HTTP/1.1, for a proxy that ends TLS, and does what is due.
    ///
    /// When `shutdown` resolves it stops accepting, and returns once the requests under way are answered.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let (router, graceful) = (TowerToHyperService::new(self.router()), GracefulShutdown::new());
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES);

        let accept = async {
            let mut connections = Connections::default();
            loop {
                let (socket, peer) = match listener.accept().await {
                    Ok(accepted) => accepted,
                    Err(error) => {
                        // Usually out of file descriptors, which closing connections will give back.
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                        continue;
                    }
                };
                // Answers are small and whole. Failing to say so only makes them slower.
                let _ = socket.set_nodelay(true);
                connections.make_room(self.0.settings.max_connections.get()).await;
                let (router, turn) = (router.clone(), Turn::new());
                let watched = turn.clone();
                let service = service_fn(move |mut request: http::Request<Incoming>| {
                    request.extensions_mut().insert(ConnectInfo(peer));
                    // The closure is there to be dropped with the body, once that has been read.
                    let (awaited, turn) = (turn.await_body(), turn.clone());
                    let awaited = (!request.body().is_end_stream()).then_some(awaited);
                    let request = request.map(|body| {
                        body.map_err(move |error| {
                            let _ = &awaited;
                            error
                        })
                    });
                    let answering = router.call(request);
                    async move {
                        let answer = answering.await;
                        turn.pass_to_client();
                        answer
                    }
                });
                let serving = http.serve_connection(TokioIo::new(socket), service);
                connections.spawn(watched, graceful.watch(serving));
            }
        };
        tokio::select! {
            () = shutdown => {}
            () = accept => {}
            () = self.clone().keep_up() => {}
        }
        drop(listener);
        if timeout(DRAIN_TIMEOUT, graceful.shutdown()).await.is_err() {
            tracing::warn!("stopped with connections still open");
        }
    }
}
