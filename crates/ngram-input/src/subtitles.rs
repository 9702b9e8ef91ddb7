//! SubRip and WebVTT: the spoken lines, without numbers, times and tags.

use std::collections::VecDeque;
use std::sync::LazyLock;

use ngram_text::option_name::option_with;
use regex::Regex;

use crate::decode::{TextStream, has_escape};
use crate::line_reader::LineReader;
use crate::pack::Packer;
use crate::record::Row;
use crate::{Error, ErrorKind, Format, Result, Role};

/// The tags of both formats, WebVTT's times within a line, and overrides such as `{\an8}`. Any other
/// `<` is text.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let tags = r"(?i-u:</?(?:[ibuscv]|font|lang|ruby|span))(?:[ .][^<>]*)?>";
    let pattern = format!(r"<rt>[^<]*(?:</rt>)?|{tags}|<[0-9:.]{{9,}}>|\{{\\[^}}]*\}}");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The character references that WebVTT writers use. `&amp;` comes last, so that it is undone once.
const REFERENCES: [(&str, &str); 8] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&#39;", "'"),
    ("&nbsp;", " "),
    ("&lrm;", ""),
    ("&rlm;", ""),
    ("&amp;", "&"),
];

/// The format of subtitles that start with `opening`, if they are subtitles.
pub(crate) fn format(opening: &str) -> Option<Format> {
    let opening = opening.trim_ascii_start();
    if is_vtt_header(opening) {
        return Some(Format::Vtt);
    }
    let after_number = opening.strip_prefix(|c: char| c.is_ascii_digit())?;
    let rest = after_number.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.starts_with(['\r', '\n']) && is_timing(rest.trim_ascii_start())).then_some(Format::Srt)
}

fn is_vtt_header(text: &str) -> bool {
    let rest = text.strip_prefix("WEBVTT");
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// Whether `line` starts like `00:01:02,500 --> 00:01:04,000`.
fn is_timing(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || ":,.".contains(c));
    line[..line.len() - rest.len()].contains(':') && rest.trim_start_matches(' ').starts_with("-->")
}

pub(crate) fn read(text: &mut dyn TextStream, packer: &mut Packer) -> Result<()> {
    let mut spoken = SpokenLines {
        lines: LineReader::new(text),
        is_vtt: packer.origin().format == Format::Vtt,
        is_in_cue: false,
        has_cue: false,
        has_other_text: false,
        is_rolling: false,
        number: None,
        last: String::new(),
        ready: VecDeque::new(),
    };
    if !packer.is_by_row() && packer.plan().extraction.is_none() {
        return packer.whole_file(&mut spoken);
    }
    while let Some((text, line)) = spoken.next()? {
        let is_broken = packer.plan().skip_bad && has_escape(&text);
        let role = if is_broken { Role::Broken } else { Role::Text };
        packer.row(Row { role, ..Row::of_text(&text, line) })?;
    }
    Ok(())
}

struct SpokenLines<'a> {
    lines: LineReader<&'a mut dyn TextStream>,
    is_vtt: bool,
    /// Whether a line here is speech. In WebVTT an empty line ends a cue; in SubRip only the next does.
    is_in_cue: bool,
    has_cue: bool,
    /// Whether there is text that cannot be part of a file without cues.
    has_other_text: bool,
    /// Automatic captions, which have times within lines, show each line again in the next cue.
    is_rolling: bool,
    /// A line of digits: the next cue's number if a timing follows, or else speech.
    number: Option<(String, u64)>,
    last: String,
    ready: VecDeque<(String, u64)>,
}

impl SpokenLines<'_> {
    /// The next spoken line, and its number in the file.
    fn next(&mut self) -> Result<Option<(String, u64)>> {
        while self.ready.is_empty() {
            let Some((line, number)) = self.lines.next_line()? else {
                if self.has_other_text && !self.has_cue {
                    let message = format!(
                        "no line has the times of a subtitle; for plain text, pass {}",
                        option_with("format", "text")
                    );
                    return Err(Error::new(ErrorKind::Usage, message));
                }
                return Ok(self.number.take());
            };
            let is_empty = line.is_empty();
            let line = line.trim().trim_start_matches('\u{feff}').to_owned();
            self.has_other_text |= number == 1 && !is_empty && !is_vtt_header(&line);
            if is_timing(&line) {
                self.number = None;
                self.is_in_cue = true;
                self.has_cue = true;
            } else if line.is_empty() {
                self.is_in_cue &= !(self.is_vtt && is_empty);
            } else {
                self.has_other_text |= !self.is_vtt;
                self.ready.extend(self.number.take());
                if self.is_in_cue {
                    self.take_speech(line, number);
                }
            }
        }
        Ok(self.ready.pop_front())
    }

    fn take_speech(&mut self, line: String, number: u64) {
        if !self.is_vtt && line.bytes().all(|byte| byte.is_ascii_digit()) {
            self.number = Some((line, number));
            return;
        }
        self.is_rolling |= line.contains("><c>");
        let mut text = MARKUP.replace_all(&line, "").into_owned();
        if text.contains('&') {
            text = REFERENCES.iter().fold(text, |text, (name, value)| text.replace(name, value));
        }
        let text = without_speaker_dash(text.trim());
        let is_repeat = self.is_rolling && text == self.last;
        if !text.is_empty() && !is_repeat {
            text.clone_into(&mut self.last);
            self.ready.push_back((text.to_owned(), number));
        }
    }
}

/// A dash opens the line of each speaker who shares a cue. Before a digit it is a minus sign.
fn without_speaker_dash(line: &str) -> &str {
    match line.strip_prefix(['-', '–', '—']) {
        Some(rest) if !rest.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
            rest.trim_start()
        }
        _ => line,
    }
}

impl TextStream for SpokenLines<'_> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        let line = self.next()?;
        out.extend(line.iter().flat_map(|(text, _)| [text, "\n"]));
        Ok(line.is_some())
    }
}
