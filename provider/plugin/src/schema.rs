//! The schema, as the build has packed it.

use steady_core::catalog::Piece;

include!(concat!(env!("OUT_DIR"), "/schema.rs"));

pub fn unpack(piece: Piece<'_>) -> Option<String> {
    let packed = match piece {
        Piece::Whole => WHOLE,
        Piece::Base => BASE,
        Piece::Of(token) => BY_TOKEN.iter().find(|(known, _)| *known == token)?.1,
    };
    String::from_utf8(miniz_oxide::inflate::decompress_to_vec(packed).ok()?).ok()
}
