//! The fields of a `.model` file that tokenising needs. The file is a Protocol Buffers message.

use prost::Message;

#[derive(Message)]
pub(super) struct ModelFile {
    #[prost(message, repeated, tag = "1")]
    pub pieces: Vec<PieceRecord>,
    #[prost(message, optional, tag = "2")]
    pub training: Option<TrainingRecord>,
    #[prost(message, optional, tag = "3")]
    pub normalizer: Option<NormalizerRecord>,
}

#[derive(Message)]
pub(super) struct PieceRecord {
    #[prost(string, tag = "1")]
    pub text: String,
    #[prost(float, tag = "2")]
    pub score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    pub kind: Option<i32>,
}

/// The values of [`PieceRecord::kind`]. The others are the unknown piece and the control pieces.
pub(super) mod piece_kind {
    pub const NORMAL: i32 = 1;
    pub const USER_DEFINED: i32 = 4;
    pub const UNUSED: i32 = 5;
    pub const BYTE: i32 = 6;
}

#[derive(Message)]
pub(super) struct TrainingRecord {
    #[prost(int32, optional, tag = "3", default = "1")]
    pub algorithm: Option<i32>,
    #[prost(bool, tag = "24")]
    pub treat_whitespace_as_suffix: bool,
    #[prost(bool, tag = "35")]
    pub byte_fallback: bool,
}

/// The values of [`TrainingRecord::algorithm`]. The others are whole words and single characters.
pub(super) mod algorithm {
    pub const UNIGRAM: i32 = 1;
    pub const BPE: i32 = 2;
}

#[derive(Message)]
pub(super) struct NormalizerRecord {
    #[prost(bytes = "vec", tag = "2")]
    pub character_map: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    pub add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    pub remove_extra_whitespaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    pub escape_whitespaces: Option<bool>,
}
