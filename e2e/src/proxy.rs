//! A TCP proxy that breaks in the ways that networks do.

use std::{
    future::pending,
    io,
    net::SocketAddr,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::Result;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::watch,
    task::JoinHandle,
};

use crate::{background, eventually, free_address};

/// Forwards a loopback port until it is told to fail. It runs on the [`background`] runtime.
#[derive(Debug)]
pub struct Proxy {
    address: SocketAddr,
    state: Arc<watch::Sender<State>>,
    listening: Mutex<Option<JoinHandle<()>>>,
}

/// Connections are numbered as they arrive.
#[derive(Debug, Default)]
struct State {
    backends: Vec<SocketAddr>,
    accepted: usize,
    cut_before: usize,
    silent_before: usize,
    stalled: bool,
    bytes: AtomicUsize,
}

impl Proxy {
    /// Forwards a free port to `backend`.
    pub fn start(backend: SocketAddr) -> Result<Self> {
        Self::start_at(free_address()?, &[backend])
    }

    /// Forwards `address` to each of `backends` in turn, as a Service does.
    pub fn start_at(address: SocketAddr, backends: &[SocketAddr]) -> Result<Self> {
        let state = watch::Sender::new(State { backends: backends.into(), ..State::default() });
        let proxy = Self { address, state: Arc::new(state), listening: Mutex::default() };
        proxy.listen()?;
        Ok(proxy)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// How many connections it has accepted.
    pub fn connections(&self) -> usize {
        self.state.borrow().accepted
    }

    /// How many bytes it has passed on, in both directions.
    pub fn bytes(&self) -> usize {
        self.state.borrow().bytes.load(Ordering::Relaxed)
    }

    /// Changes where new connections go.
    pub fn set_backends(&self, backends: &[SocketAddr]) {
        self.state.send_modify(|state| state.backends = backends.into());
    }

    /// Closes the open connections. New ones work.
    pub fn cut(&self) {
        self.state.send_modify(|state| state.cut_before = state.accepted);
    }

    /// Leaves the open connections open and never moves a byte on them again. New ones work.
    pub fn go_silent(&self) {
        self.state.send_modify(|state| state.silent_before = state.accepted);
    }

    /// Holds back all bytes, of new connections too, until [`Self::restore`].
    pub fn stall(&self) {
        self.state.send_modify(|state| state.stalled = true);
    }

    /// Closes the open connections and refuses new ones until [`Self::restore`].
    pub async fn refuse(&self) {
        if let Some(task) = self.take_listener() {
            task.abort();
            let _ = task.await;
        }
        self.cut();
    }

    /// Ends a stall or a refusal.
    pub async fn restore(&self) -> Result<()> {
        self.state.send_modify(|state| state.stalled = false);
        eventually("the proxy's port", || async { self.listen() }).await
    }

    fn take_listener(&self) -> Option<JoinHandle<()>> {
        self.listening.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn listen(&self) -> Result<()> {
        let mut listening = self.listening.lock().unwrap_or_else(PoisonError::into_inner);
        if listening.is_none() {
            let _runtime = background().enter();
            let listener = std::net::TcpListener::bind(self.address)?;
            listener.set_nonblocking(true)?;
            let listener = TcpListener::from_std(listener)?;
            *listening = Some(tokio::spawn(accept(listener, self.state.clone())));
        }
        Ok(())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.send_modify(|state| state.cut_before = usize::MAX);
        if let Some(task) = self.take_listener() {
            task.abort();
        }
    }
}

async fn accept(listener: TcpListener, state: Arc<watch::Sender<State>>) {
    loop {
        let Ok((client, _)) = listener.accept().await else { continue };
        let number = state.borrow().accepted;
        state.send_modify(|state| state.accepted += 1);
        let (mut cuts, state) = (state.subscribe(), state.subscribe());
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = cuts.wait_for(|state| number < state.cut_before) => {}
                _ = relay(client, number, state) => {}
            }
        });
    }
}

async fn relay(
    mut client: TcpStream,
    number: usize,
    state: watch::Receiver<State>,
) -> io::Result<()> {
    let backends = state.borrow().backends.clone();
    let Some(backend) = backends.iter().cycle().nth(number) else { return Ok(()) };
    let mut server = TcpStream::connect(backend).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    tokio::try_join!(
        pump(from_client, to_server, number, state.clone()),
        pump(from_server, to_client, number, state),
    )?;
    Ok(())
}

async fn pump(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    number: usize,
    mut state: watch::Receiver<State>,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        // The end of a stream is held back like its bytes.
        let read = from.read(&mut buffer).await;
        if state.wait_for(|state| !state.stalled && number >= state.silent_before).await.is_err() {
            return pending().await;
        }
        match read? {
            0 => return to.shutdown().await,
            count => {
                state.borrow().bytes.fetch_add(count, Ordering::Relaxed);
                to.write_all(&buffer[..count]).await?;
            }
        }
    }
}
