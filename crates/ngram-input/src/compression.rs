//! gzip, bzip2, xz and zstd, in and out. A decompressor tells how much memory its stream dictates.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;

use crate::Result;
use crate::bytes::Lookahead;
use crate::content::{self, MAX_DEPTH};
use crate::limits::Claim;

/// Four bytes for each of a 900 kB block, and tables.
const BZIP2_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Compression {
    /// The compression that a file name's last extension stands for.
    pub fn of_name(name: &Path) -> Option<Self> {
        match name.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gz" | "gzip" => Some(Self::Gzip),
            "bz2" => Some(Self::Bzip2),
            "xz" => Some(Self::Xz),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// The program that makes files of such a name, if it is that of a compressed file.
pub fn compressor_of_name(name: &Path) -> Option<&'static str> {
    Some(match Compression::of_name(name)? {
        Compression::Gzip => "gzip",
        Compression::Bzip2 => "bzip2",
        Compression::Xz => "xz",
        Compression::Zstd => "zstd",
    })
}

/// The bytes of `input` without any layers of gzip, bzip2, xz or zstd, which are known by their
/// first bytes. [`Error::from`](crate::Error) words the errors of reading it.
pub fn decompressed<'a>(input: impl Read + Send + 'a) -> Result<Box<dyn BufRead + Send + 'a>> {
    let mut input: Box<dyn Read + Send + 'a> = Box::new(input);
    for _ in 0..=MAX_DEPTH {
        let mut lookahead = Lookahead::new(input);
        match content::compression(lookahead.head(content::is_enough_for_lines)?) {
            Some(compression) => input = Box::new(Decompressor::new(compression, lookahead)?),
            None => return Ok(Box::new(lookahead)),
        }
    }
    Err(content::too_deep())
}

/// Decompresses all the members of a stream, as `cat a.gz b.gz` makes them.
pub(crate) enum Decompressor<R: BufRead> {
    Gzip(Box<GzDecoder<R>>),
    Bzip2(BzDecoder<R>),
    #[cfg(feature = "xz")]
    Xz(xz_stream::Decoder<R>),
    #[cfg(feature = "zstd")]
    Zstd(zstd_stream::Decoder<R>),
    Ended,
}

impl<R: BufRead> Decompressor<R> {
    pub fn new(compression: Compression, input: R) -> Result<Self> {
        Ok(match compression {
            Compression::Gzip => Self::Gzip(Box::new(GzDecoder::new(input))),
            Compression::Bzip2 => Self::Bzip2(BzDecoder::new(input)),
            #[cfg(feature = "xz")]
            Compression::Xz => Self::Xz(xz_stream::Decoder::new(input)?),
            #[cfg(not(feature = "xz"))]
            Compression::Xz => return Err(crate::Error::not_compiled("xz")),
            #[cfg(feature = "zstd")]
            Compression::Zstd => Self::Zstd(zstd_stream::Decoder::new(input)?),
            #[cfg(not(feature = "zstd"))]
            Compression::Zstd => return Err(crate::Error::not_compiled("zstd")),
        })
    }

    /// The memory that it has set aside.
    fn window_bytes(&self) -> u64 {
        match self {
            Self::Gzip(_) | Self::Ended => 0,
            Self::Bzip2(_) => BZIP2_BYTES,
            #[cfg(feature = "xz")]
            Self::Xz(decoder) => decoder.window_bytes(),
            #[cfg(feature = "zstd")]
            Self::Zstd(decoder) => decoder.window_bytes(),
        }
    }

    /// The decompressor for what follows a member that has ended.
    fn next_member(self) -> io::Result<Self> {
        Ok(match self {
            Self::Gzip(decoder) => {
                let mut input = decoder.into_inner();
                match skip_padding(&mut input)? {
                    true => Self::Gzip(Box::new(GzDecoder::new(input))),
                    false => Self::Ended,
                }
            }
            Self::Bzip2(decoder) => {
                let mut input = decoder.into_inner();
                match skip_padding(&mut input)? {
                    true => Self::Bzip2(BzDecoder::new(input)),
                    false => Self::Ended,
                }
            }
            _ => Self::Ended,
        })
    }
}

impl<R: BufRead> Read for Decompressor<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = match self {
                Self::Gzip(decoder) => decoder.read(out)?,
                Self::Bzip2(decoder) => decoder.read(out)?,
                #[cfg(feature = "xz")]
                Self::Xz(decoder) => decoder.read(out)?,
                #[cfg(feature = "zstd")]
                Self::Zstd(decoder) => decoder.read(out)?,
                Self::Ended => return Ok(0),
            };
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            *self = std::mem::replace(self, Self::Ended).next_member()?;
        }
    }
}

/// Skips the zeros with which BSD tar fills its last block. Returns whether anything follows.
fn skip_padding(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = input.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => input.consume(zeros),
        }
    }
}

/// A decompressor whose window is claimed as it fills.
pub(crate) struct ClaimingDecompressor<R: BufRead> {
    decompressor: Decompressor<R>,
    claim: Claim,
    produced: u64,
}

impl<R: BufRead> ClaimingDecompressor<R> {
    pub fn new(decompressor: Decompressor<R>, claim: Claim) -> Self {
        Self { decompressor, claim, produced: 0 }
    }
}

impl<R: BufRead> Read for ClaimingDecompressor<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.decompressor.read(out)?;
        self.produced += count as u64;
        // A window is resident only as far as it is filled, so a short file needs little.
        let is_bzip2 = matches!(self.decompressor, Decompressor::Bzip2(_));
        let filled = if is_bzip2 { 4 * self.produced } else { self.produced };
        let window = self.decompressor.window_bytes();
        self.claim.raise(window.min(filled), window).map(|()| count)
    }
}

#[cfg(feature = "xz")]
mod xz_stream {
    use std::io::{self, BufRead, Read};

    use liblzma::stream::{Action, CONCATENATED, Error, Status, Stream};

    /// liblzma tells what a stream needs only by refusing a lower limit. So the limit starts at one
    /// byte, and is raised whenever it is refused.
    pub(crate) struct Decoder<R> {
        input: R,
        stream: Stream,
    }

    impl<R> Decoder<R> {
        pub fn new(input: R) -> io::Result<Self> {
            Ok(Self { input, stream: Stream::new_stream_decoder(1, CONCATENATED)? })
        }

        pub fn window_bytes(&self) -> u64 {
            self.stream.memlimit()
        }
    }

    impl<R: BufRead> Read for Decoder<R> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            while !out.is_empty() {
                let input = self.input.fill_buf()?;
                let action = if input.is_empty() { Action::Finish } else { Action::Run };
                let in_before = self.stream.total_in();
                let out_before = self.stream.total_out();
                let status = self.stream.process(input, out, action);
                self.input.consume((self.stream.total_in() - in_before) as usize);
                let count = (self.stream.total_out() - out_before) as usize;
                match status {
                    Err(Error::MemLimit) => {
                        let mut limit = self.stream.memlimit();
                        while self.stream.set_memlimit(limit) == Err(Error::MemLimit) {
                            limit += 1 << 20;
                        }
                    }
                    Err(error @ (Error::Options | Error::UnsupportedCheck)) => {
                        return Err(io::Error::new(io::ErrorKind::Unsupported, error));
                    }
                    Err(error) => return Err(error.into()),
                    Ok(Status::StreamEnd) => return Ok(count),
                    // Two calls in a row made no progress.
                    Ok(Status::MemNeeded) => return Err(io::ErrorKind::UnexpectedEof.into()),
                    Ok(_) => {}
                }
                if count > 0 {
                    return Ok(count);
                }
            }
            Ok(0)
        }
    }
}

#[cfg(feature = "zstd")]
mod zstd_stream {
    use std::io::{self, BufRead, Read};

    use zstd::zstd_safe::{DCtx, DParameter, InBuffer, OutBuffer, get_error_name};

    /// Unlike the crate's own decoder, this keeps the context, and so its size, in view.
    pub(crate) struct Decoder<R> {
        input: R,
        context: DCtx<'static>,
        is_between_frames: bool,
    }

    impl<R> Decoder<R> {
        pub fn new(input: R) -> io::Result<Self> {
            let mut context = DCtx::create();
            // The largest window that `zstd --long` writes.
            let window_log = if usize::BITS == 64 { 31 } else { 30 };
            context.set_parameter(DParameter::WindowLogMax(window_log)).map_err(error)?;
            Ok(Self { input, context, is_between_frames: true })
        }

        pub fn window_bytes(&self) -> u64 {
            self.context.sizeof() as u64
        }
    }

    impl<R: BufRead> Read for Decoder<R> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            let mut output = OutBuffer::around(out);
            while output.pos() == 0 && output.capacity() > 0 {
                if self.is_between_frames && !super::skip_padding(&mut self.input)? {
                    break;
                }
                let bytes = self.input.fill_buf()?;
                let mut input = InBuffer::around(bytes);
                let hint =
                    self.context.decompress_stream(&mut output, &mut input).map_err(error)?;
                self.is_between_frames = hint == 0;
                if bytes.is_empty() && output.pos() == 0 && !self.is_between_frames {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                let count = input.pos();
                self.input.consume(count);
            }
            Ok(output.pos())
        }
    }

    fn error(code: usize) -> io::Error {
        let name = get_error_name(code);
        let needs_more =
            name.starts_with("Dictionary mismatch") || name.contains("too much memory");
        let kind = if needs_more { io::ErrorKind::Unsupported } else { io::ErrorKind::InvalidData };
        io::Error::new(kind, name)
    }
}

/// A writer that compresses, from [`compressed`]. Its output is whole only after
/// [`finish`](Compressor::finish).
pub struct Compressor<W: Write>(Encoder<W>);

enum Encoder<W: Write> {
    Plain(W),
    Gzip(flate2::write::GzEncoder<W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    #[cfg(feature = "xz")]
    Xz(liblzma::write::XzEncoder<W>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::Encoder<'static, W>),
}

/// Compresses into `output` as the extension of `name` says: `.gz`, `.bz2`, `.xz` or `.zst`. With
/// any other, the bytes pass through. Several outputs, joined, are one valid file.
pub fn compressed<W: Write>(output: W, name: &Path) -> Result<Compressor<W>> {
    Ok(Compressor(match Compression::of_name(name) {
        None => Encoder::Plain(output),
        Some(Compression::Gzip) => {
            Encoder::Gzip(flate2::write::GzEncoder::new(output, Default::default()))
        }
        Some(Compression::Bzip2) => {
            Encoder::Bzip2(bzip2::write::BzEncoder::new(output, Default::default()))
        }
        #[cfg(feature = "xz")]
        Some(Compression::Xz) => Encoder::Xz(liblzma::write::XzEncoder::new(output, 3)),
        #[cfg(not(feature = "xz"))]
        Some(Compression::Xz) => return Err(crate::Error::not_compiled("xz")),
        #[cfg(feature = "zstd")]
        Some(Compression::Zstd) => {
            let mut encoder = zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            Encoder::Zstd(encoder)
        }
        #[cfg(not(feature = "zstd"))]
        Some(Compression::Zstd) => return Err(crate::Error::not_compiled("zstd")),
    }))
}

impl<W: Write> Compressor<W> {
    /// Ends the compressed stream, and gives the output back.
    pub fn finish(self) -> io::Result<W> {
        match self.0 {
            Encoder::Plain(output) => Ok(output),
            Encoder::Gzip(encoder) => encoder.finish(),
            Encoder::Bzip2(encoder) => encoder.finish(),
            #[cfg(feature = "xz")]
            Encoder::Xz(encoder) => encoder.finish(),
            #[cfg(feature = "zstd")]
            Encoder::Zstd(encoder) => encoder.finish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Encoder::Plain(output) => output,
            Encoder::Gzip(encoder) => encoder,
            Encoder::Bzip2(encoder) => encoder,
            #[cfg(feature = "xz")]
            Encoder::Xz(encoder) => encoder,
            #[cfg(feature = "zstd")]
            Encoder::Zstd(encoder) => encoder,
        }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
