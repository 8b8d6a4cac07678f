//! The plugin as a process that the engine starts.

use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Arc;

use steady_proto::pulumirpc::resource_provider_server::ResourceProviderServer;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use super::{Engine, Plugin, RemoteEngine};
use crate::error::{Error, Result};
use crate::lifecycle::Provider;

/// What the engine itself allows.
const MAX_MESSAGE_BYTES: usize = 400 << 20;

/// Listens on loopback, prints the port, and serves. Without an engine's address it waits for one
/// to attach.
pub async fn serve(provider: Provider, engine_address: Option<&str>) -> Result<()> {
    let failed = |error: std::io::Error| Error::permanent(error).during("cannot listen on loopback");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
    let engine = engine_address.map(RemoteEngine::at).transpose()?;
    writeln!(std::io::stdout(), "{}", listener.local_addr().map_err(failed)?.port()).map_err(failed)?;

    let plugin = Arc::new(Plugin::new(provider, engine.map(|engine| Arc::new(engine) as Arc<dyn Engine>)));
    let service =
        ResourceProviderServer::from_arc(plugin.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let serving =
        Server::builder().serve_with_incoming(service, TcpIncoming::from(listener).with_nodelay(Some(true)));
    let ended = tokio::select! {
        served = serving => served.map_err(Error::permanent),
        () = engine_gone(), if engine_address.is_some() => Ok(()),
        Ok(()) = asked_to_exit() => Ok(()),
    };
    plugin.provider.stop().await;
    ended
}

/// The signal that newer engines send for that. A user's Ctrl-C comes as Cancel instead.
async fn asked_to_exit() -> std::io::Result<()> {
    #[cfg(unix)]
    let mut signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
    #[cfg(windows)]
    let mut signal = tokio::signal::windows::ctrl_break()?;
    signal.recv().await;
    Ok(())
}

/// A killed engine cannot end its plugins, but its end of their stdin closes.
async fn engine_gone() {
    let (open, closed) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        drop(open);
    });
    let _ = closed.await;
}
