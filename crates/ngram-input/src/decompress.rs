//! Decompressors that tell how much memory their stream dictates.

use std::io::{self, BufRead, Read};

use liblzma::stream::{Action, CONCATENATED, Status, Stream};
use zstd::stream::raw::{InBuffer, Operation, OutBuffer, WriteBuf};
use zstd::zstd_safe::{DCtx, DParameter, get_error_name};

use crate::room::Claim;

/// Four bytes for each of a 900 kB block, and tables.
const BZIP2_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

/// Decompresses all the members of a stream, as `cat a.gz b.gz` makes them.
pub(crate) enum Decompressor<R: BufRead> {
    Gzip(flate2::bufread::MultiGzDecoder<R>),
    Bzip2(bzip2::bufread::MultiBzDecoder<R>),
    Xz(Xz<R>),
    Zstd(zstd::stream::zio::Reader<R, Zstd>),
}

impl<R: BufRead> Decompressor<R> {
    pub fn new(compression: Compression, input: R) -> io::Result<Self> {
        Ok(match compression {
            Compression::Gzip => Self::Gzip(flate2::bufread::MultiGzDecoder::new(input)),
            Compression::Bzip2 => Self::Bzip2(bzip2::bufread::MultiBzDecoder::new(input)),
            Compression::Xz => {
                Self::Xz(Xz { input, stream: Stream::new_stream_decoder(1, CONCATENATED)? })
            }
            Compression::Zstd => {
                let mut context = DCtx::create();
                // The largest window that `zstd --long` writes.
                let log = if usize::BITS == 64 { 31 } else { 30 };
                context.set_parameter(DParameter::WindowLogMax(log)).map_err(zstd_error)?;
                Self::Zstd(zstd::stream::zio::Reader::new(input, Zstd(context)))
            }
        })
    }

    /// The memory that it has set aside, given `produced` bytes of output: in use, and in all.
    fn memory(&mut self, produced: u64) -> (u64, u64) {
        let window = match self {
            Self::Gzip(_) => 0,
            Self::Bzip2(_) => return (BZIP2_BYTES.min(produced * 4), BZIP2_BYTES),
            Self::Xz(decoder) => decoder.stream.memlimit(),
            Self::Zstd(decoder) => decoder.operation_mut().0.sizeof() as u64,
        };
        // A window is resident only as far as it is filled, so a short file needs little.
        (window.min(produced), window)
    }
}

impl<R: BufRead> Read for Decompressor<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(decoder) => decoder.read(out),
            Self::Bzip2(decoder) => decoder.read(out),
            Self::Xz(decoder) => decoder.read(out),
            Self::Zstd(decoder) => decoder.read(out),
        }
    }
}

/// A decompressor whose window is claimed as it fills.
pub(crate) struct Claimed<R: BufRead> {
    decompressor: Decompressor<R>,
    claim: Claim,
    produced: u64,
}

impl<R: BufRead> Claimed<R> {
    pub fn new(decompressor: Decompressor<R>, claim: Claim) -> Self {
        Self { decompressor, claim, produced: 0 }
    }
}

impl<R: BufRead> Read for Claimed<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.decompressor.read(out)?;
        self.produced += count as u64;
        let (used, most) = self.decompressor.memory(self.produced);
        self.claim.raise(used, most).map(|()| count)
    }
}

/// The crate tells a stream's needs only by refusing a lower limit, so the limit follows them up.
pub(crate) struct Xz<R> {
    input: R,
    stream: Stream,
}

impl<R: BufRead> Read for Xz<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while !out.is_empty() {
            let input = self.input.fill_buf()?;
            let action = if input.is_empty() { Action::Finish } else { Action::Run };
            let (taken, given) = (self.stream.total_in(), self.stream.total_out());
            let status = self.stream.process(input, out, action);
            self.input.consume((self.stream.total_in() - taken) as usize);
            match status {
                Err(liblzma::stream::Error::MemLimit) => {
                    let mut limit = self.stream.memlimit();
                    while self.stream.set_memlimit(limit) == Err(liblzma::stream::Error::MemLimit) {
                        limit += 1 << 20;
                    }
                }
                Err(error) => return Err(error.into()),
                Ok(Status::StreamEnd) => return Ok((self.stream.total_out() - given) as usize),
                // Two calls in a row made no progress.
                Ok(Status::MemNeeded) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(_) => {}
            }
            if self.stream.total_out() > given {
                return Ok((self.stream.total_out() - given) as usize);
            }
        }
        Ok(0)
    }
}

/// Unlike the crate's own decoder, this leaves the context, and so its size, in view.
pub(crate) struct Zstd(DCtx<'static>);

impl Operation for Zstd {
    fn run<C: WriteBuf + ?Sized>(
        &mut self,
        input: &mut InBuffer<'_>,
        output: &mut OutBuffer<'_, C>,
    ) -> io::Result<usize> {
        self.0.decompress_stream(output, input).map_err(zstd_error)
    }

    fn finish<C: WriteBuf + ?Sized>(
        &mut self,
        _: &mut OutBuffer<'_, C>,
        is_between_frames: bool,
    ) -> io::Result<usize> {
        if is_between_frames { Ok(0) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

fn zstd_error(code: usize) -> io::Error {
    io::Error::other(get_error_name(code))
}
