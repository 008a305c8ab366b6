//! A relay on loopback that makes a database seem further away.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use anyhow::Context;
use url::Url;

/// The URL of the same database, with `delay` added to each round trip. The relay lasts as long as this process.
pub(crate) fn delayed(database: &str, delay: Duration) -> anyhow::Result<String> {
    let mut url = Url::parse(database)?;
    let server =
        *url.socket_addrs(|| Some(5432))?.first().context("the database has no address")?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    url.set_host(Some("127.0.0.1"))?;
    url.set_port(Some(listener.local_addr()?.port())).ok().context("the URL takes no port")?;
    spawn(move || {
        for near in listener.incoming() {
            // The client then sees its connection close, and reports that.
            let _ = near.and_then(|near| join(near, TcpStream::connect(server)?, delay));
        }
    });
    Ok(url.into())
}

fn join(mut near: TcpStream, mut far: TcpStream, delay: Duration) -> io::Result<()> {
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    let mut to_near = near.try_clone()?;
    let mut from_far = far.try_clone()?;
    spawn(move || io::copy(&mut from_far, &mut to_near));

    // What is on its way does not hold up what follows it, as on a real link.
    let (send, on_its_way) = mpsc::channel::<(Instant, Vec<u8>)>();
    spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = near.read(&mut buffer) {
            let _ = send.send((Instant::now() + delay, buffer[..count].to_vec()));
        }
    });
    spawn(move || {
        for (arrives, bytes) in on_its_way {
            sleep(arrives.saturating_duration_since(Instant::now()));
            far.write_all(&bytes)?;
        }
        far.shutdown(Shutdown::Both)
    });
    Ok(())
}
