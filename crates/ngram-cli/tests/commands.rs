//! Options and exit statuses.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::Parser;
use ngram_cli::{ReadArgs, run, usage};
use ngram_input::{Format, Source, lines};

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    read: ReadArgs,
}

#[test]
fn reading_options_are_parsed() {
    let line = "x --where a=b=c --where d= --format CSV --remove e --remove f";
    let options = Command::parse_from(line.split(' ')).read.options();
    assert_eq!(options.filters, [("a".into(), "b=c".into()), ("d".into(), "".into())]);
    assert_eq!((options.format, options.remove.concat()), (Some(Format::Csv), "ef".into()));
    assert!(Command::try_parse_from(["x", "--where", "label"]).is_err());
}

#[test]
fn the_status_tells_the_kind_of_error() {
    let closed = Err(io::Error::from(io::ErrorKind::BrokenPipe)).context("writing");
    let encoding = lines(Source::Stdin, Some("klingon")).map(drop).context("reading");
    for (result, status) in
        [(Ok(()), 0), (closed, 0), (Err(anyhow!("no")), 1), (Err(usage("no")), 2), (encoding, 2)]
    {
        assert_eq!(run(|| result), ExitCode::from(status));
    }
}
