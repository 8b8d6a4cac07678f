//! Ctrl-C, and the other ways of asking a run to end.

use std::io;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::journal::Journal;

#[derive(Clone, Default)]
pub struct Signals {
    /// Ends the cases.
    pub interrupted: CancellationToken,
    /// Ends the clean-up too.
    pub abandoned: CancellationToken,
}

impl Signals {
    pub fn watch(journal: &Journal) -> io::Result<Self> {
        let (signals, journal, mut received) = (Self::default(), journal.clone(), received()?);
        let Self { interrupted, abandoned } = signals.clone();
        // One request can arrive twice, as make passes on a signal that its whole group gets.
        let answers = [
            (Some(interrupted), "Interrupted. Whatever the run has made is deleted first."),
            (None, "Still cleaning up. One more Ctrl-C gives that up, and lists what stays."),
            (Some(abandoned), "Giving up."),
        ];
        tokio::spawn(async move {
            for (token, answer) in answers {
                received.recv().await;
                token.inspect(CancellationToken::cancel);
                journal.say(format!("\n{answer}"));
            }
        });
        Ok(signals)
    }
}

fn received() -> io::Result<mpsc::UnboundedReceiver<()>> {
    #[cfg(unix)]
    let sources = {
        use tokio::signal::unix::{SignalKind, signal};
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal)
    };
    #[cfg(windows)]
    let sources = [tokio::signal::windows::ctrl_c()];
    let (sender, receiver) = mpsc::unbounded_channel();
    for source in sources {
        let (mut source, sender) = (source?, sender.clone());
        tokio::spawn(async move {
            while source.recv().await.is_some() {
                let _ = sender.send(());
            }
        });
    }
    Ok(receiver)
}
