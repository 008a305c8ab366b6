//! Serving a socket, with limits on slow clients and a graceful end.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

use super::Server;
use super::connections::{AwaitedBody, Connections, Turn};

/// How long a client may take to send its headers. It also closes a connection that is idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// How long a shutdown waits for the requests under way.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

impl Server {
    /// Serves plain HTTP/1.1, behind a proxy that terminates TLS, and runs the background work.
    ///
    /// When `shutdown` resolves it stops accepting, and returns once the requests under way are answered.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let graceful = GracefulShutdown::new();
        let most = self.0.settings.max_connections.get();
        tokio::select! {
            () = shutdown => {}
            () = accept_connections(&listener, self.router(), most, &graceful) => {}
            () = self.clone().keep_up() => {}
        }
        drop(listener);
        if timeout(DRAIN_TIMEOUT, graceful.shutdown()).await.is_err() {
            tracing::warn!("stopped with connections still open");
        }
    }

    /// Serves [`metrics_router`](Self::metrics_router) until this future is dropped.
    #[cfg(feature = "metrics")]
    pub async fn serve_metrics(self, listener: TcpListener) {
        const MAX_CONNECTIONS: usize = 32;
        let graceful = GracefulShutdown::new();
        accept_connections(&listener, self.metrics_router(), MAX_CONNECTIONS, &graceful).await;
    }
}

/// Serves each connection on a task of its own, and at `most` so many. Never returns.
async fn accept_connections(
    listener: &TcpListener,
    router: Router,
    most: usize,
    graceful: &GracefulShutdown,
) {
    let router = TowerToHyperService::new(router);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(MAX_HEADER_BYTES);

    let mut connections = Connections::default();
    loop {
        let (socket, peer) = accept(listener).await;
        connections.make_room(most).await;

        let turn = Turn::new();
        let client = Client { router: router.clone(), peer, turn: turn.clone() };
        let service = service_fn(move |request| client.answer(request));
        let serving = http.serve_connection(TokioIo::new(socket), service);
        connections.spawn(turn, graceful.watch(serving));
    }
}

/// The next connection. A failure to accept one is logged, and tried again.
async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((socket, peer)) => {
                // Responses are small and written whole, so Nagle's algorithm would only delay them.
                let _ = socket.set_nodelay(true);
                return (socket, peer);
            }
            Err(error) => {
                // Usually out of file descriptors, which closing connections will give back.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

/// What the requests of one connection share.
struct Client {
    router: TowerToHyperService<Router>,
    peer: SocketAddr,
    turn: Turn,
}

impl Client {
    /// Routes one request, and keeps track of which side the connection is waiting for.
    fn answer(
        &self,
        mut request: http::Request<Incoming>,
    ) -> impl Future<Output = Result<Response, Infallible>> + use<> {
        request.extensions_mut().insert(ConnectInfo(self.peer));
        let request = request.map(|body| AwaitedBody::new(body, &self.turn));
        let answering = self.router.call(request);
        let turn = self.turn.clone();
        async move {
            let answer = answering.await;
            turn.pass_to_client();
            answer
        }
    }
}
