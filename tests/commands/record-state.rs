//! At a release, records every case into a new folder of `tests/suite/core/released`.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use steady_sim::aws::MotoGuard;
use steady_tests::cases;
use steady_tests::kit::conformance::on_paused_clock;
use steady_tests::released::record;

fn main() -> io::Result<()> {
    let _moto = MotoGuard;
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("suite/core/released").join(env!("CARGO_PKG_VERSION"));
    if folder.exists() {
        return Err(io::Error::other(format!("{} is a release's, and stays as it is", folder.display())));
    }
    let recordings: Vec<_> =
        cases::all().iter().map(|case| (case.name, on_paused_clock(0, record(case)))).collect();
    fs::create_dir(&folder)?;
    for (name, recording) in recordings {
        let cloud = name.split_once('/').map_or(name, |(cloud, _)| cloud);
        let mut file =
            OpenOptions::new().create(true).append(true).open(folder.join(format!("{cloud}.jsonl")))?;
        writeln!(file, "{recording}")?;
    }
    Ok(())
}
