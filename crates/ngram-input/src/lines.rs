//! Reading prompts and phrases, a line at a time.

use std::fs::File;
use std::io::{self, BufRead};
use std::path::Path;

use encoding_rs::Encoding;
use ngram_text::option_name::option;

use crate::bytes::Lookahead;
use crate::content::{self, Content};
use crate::decode::{self, Decoded, OnMalformed};
use crate::dispatch::STDIN_NAME;
use crate::line_reader::LineReader;
use crate::{Error, ErrorKind, Result, Source, decompressed};

type Input = Box<dyn BufRead + Send>;

/// The lines of a source, decompressed and decoded, without their line ends. Each is yielded as
/// soon as it arrives on a pipe. The strings of [`Source::Texts`] are passed on as they are.
///
/// A line that is too long or not valid text is an error of the kind [`ErrorKind::BadRow`], and
/// the lines after it follow. Any other error is the last item.
pub fn lines(
    source: Source,
    encoding: Option<&str>,
) -> Result<impl Iterator<Item = Result<String>> + Send + use<>> {
    let encoding = decode::encoding(encoding)?;
    let lines: Box<dyn Iterator<Item = Result<String>> + Send> = match source {
        Source::Texts(texts) => Box::new(texts.map(|text| text.map_err(Error::texts))),
        Source::Stdin => {
            let input = decompressed(io::stdin()).map_err(|error| error.in_file(STDIN_NAME))?;
            Box::new(each_line(STDIN_NAME.into(), input, encoding))
        }
        Source::Path(path) => {
            let input = open(&path, encoding).map_err(|error| error.in_file(path.display()))?;
            Box::new(each_line(path.display().to_string(), input, encoding))
        }
        Source::Part(_) | Source::Documents(_) => {
            return Err(Error::usage("lines are read from whole files or from strings"));
        }
    };
    Ok(lines)
}

/// Refuses a file that is not text. A pipe is not judged by its first line, which anyone may send.
fn open(path: &Path, encoding: &'static Encoding) -> Result<Input> {
    let mut input = Lookahead::new(decompressed(File::open(path)?)?);
    match content::identify(input.head(content::is_enough_for_lines)?, encoding) {
        Content::Text => Ok(Box::new(input)),
        other if path.is_file() => Err(other.refusal()),
        _ => Ok(Box::new(input)),
    }
}

fn each_line(
    name: String,
    input: Input,
    encoding: &'static Encoding,
) -> impl Iterator<Item = Result<String>> {
    let mut reader = LineReader::new(Decoded::new(input, encoding, OnMalformed::Escape));
    std::iter::from_fn(move || {
        let line = match reader.next_line().transpose()? {
            Ok((line, number)) if decode::has_escape(line) => {
                let message = format!(
                    "the line is not valid {}; mend it, or name its encoding with {}",
                    reader.stream().encoding().name(),
                    option("encoding")
                );
                Err(Error::new(ErrorKind::BadRow, message).at_line(number))
            }
            line => line.map(|(line, _)| line.to_owned()),
        };
        Some(line.map_err(|error| error.in_file(&name)))
    })
}
