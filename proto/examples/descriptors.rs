//! Writes the compiled .proto files to stdout, to be compared with the official ones.

use std::io::Write;

fn main() -> std::io::Result<()> {
    std::io::stdout().write_all(steady_proto::DESCRIPTORS)
}
