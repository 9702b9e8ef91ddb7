//! Reading a line at a time.

use ngram_input::{Error, MAX_ROW_BYTES, lines};

use crate::support::*;

fn read_lines(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, Error> {
    let folder = tempfile::tempdir().unwrap();
    lines(save(folder.path(), "a", bytes).into(), None)?.collect()
}

#[test]
fn all_line_ends_are_taken_and_blank_lines_kept() {
    let text = "\u{feff}a\r\n\r\nb c \rd\n\né";
    for bytes in [text.into(), gzip(text), gzip(format!("{text}\r\n"))] {
        assert_eq!(read_lines(bytes).unwrap(), ["a", "", "b c \rd", "", "é"]);
    }
    assert!(read_lines("ab\r\nc\r\n".repeat(99_999)).unwrap() == ["ab", "c"].repeat(99_999));
    assert_eq!(read_lines("").unwrap(), [""; 0]);
}

#[test]
fn bad_input_is_refused() {
    let message = |bytes: &[u8]| read_lines(bytes).unwrap_err().to_string();
    assert!(message(b"a\nb\xff\n").contains("line 2"));
    assert!(message(MODEL).contains("a model"));
    assert!(message(&vec![b'a'; MAX_ROW_BYTES + 1]).contains("limit of 16 MiB"));
}

#[cfg(unix)]
#[test]
fn a_short_line_on_an_open_pipe_is_yielded() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (pipe, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"B\n").unwrap();
    let path = std::path::PathBuf::from(format!("/dev/fd/{}", pipe.as_raw_fd()));
    let mut lines = lines(path.into(), None).unwrap();
    assert_eq!(lines.next().unwrap().unwrap(), "B");
    writer.write_all(b"c\r\n").unwrap();
    assert_eq!(lines.next().unwrap().unwrap(), "c");
}

#[test]
fn a_bad_line_is_one_item_and_the_next_follows() {
    let long = vec![b'a'; MAX_ROW_BYTES + 100_000];
    let bytes = [b"one\n\xff\n%PDF-1\n", &long[..], b"\nlast"].concat();
    let folder = tempfile::tempdir().unwrap();
    let items = lines(save(folder.path(), "a", bytes).into(), None).unwrap();
    let items: Vec<_> = items.map(|line| line.map_err(|e| (e.kind(), e.line()))).collect();
    let bad = |line| Err((ngram_input::ErrorKind::BadRow, Some(line)));
    assert_eq!(items, [Ok("one".into()), bad(2), Ok("%PDF-1".into()), bad(4), Ok("last".into())]);
}
