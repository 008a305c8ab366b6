//! Serving a socket, with a limit on slow headers and a graceful end.

use std::time::Duration;

use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::Server;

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
                let router = router.clone();
                let service =
                    service_fn(move |mut request: http::Request<hyper::body::Incoming>| {
                        request.extensions_mut().insert(ConnectInfo(peer));
                        router.call(request)
                    });
                tokio::spawn(graceful.watch(http.serve_connection(TokioIo::new(socket), service)));
            }
        };
        tokio::select! {
            () = shutdown => {}
            () = accept => {}
            () = self.keep_up() => {}
        }
        drop(listener);
        if timeout(DRAIN_TIMEOUT, graceful.shutdown()).await.is_err() {
            tracing::warn!("stopped with connections still open");
        }
    }
}
