//! A slow reader that follows `docs/format.md` bit by bit, and shares no code with the library.

use std::collections::BTreeMap;
use std::ops::Range;

/// A place in some bytes, in bits.
struct Bits<'a>(&'a [u8], usize);

impl Bits<'_> {
    fn take(&mut self, width: usize) -> u64 {
        self.1 += width;
        let bit = |at: usize| u64::from(self.0[at / 8] >> (at % 8) & 1);
        (self.1 - width..self.1).rev().fold(0, |value, at| value * 2 + bit(at))
    }

    fn array<const N: usize>(&mut self, width: usize) -> [u64; N] {
        [width; N].map(|width| self.take(width))
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.take(64)).map(|_| item(self)).collect()
    }

    fn string(&mut self) -> String {
        String::from_utf8(self.list(|bits| bits.take(8) as u8)).unwrap()
    }
}

fn width(value: u64) -> usize {
    (0..64).find(|&bits| value >> bits == 0).unwrap()
}

#[derive(Clone, Debug, Default)]
pub struct PlainNode {
    pub ids: Vec<u32>,
    pub key: u64,
    pub count: u64,
    pub adjusted: u64,
    pub children: Range<usize>,
    /// Twos, more, deficit, raw twos and raw more.
    pub statistics: [u64; 5],
    suffix: usize,
}

#[derive(Default)]
pub struct Plain {
    pub version: u64,
    /// As version 2 spells them.
    pub settings: BTreeMap<String, String>,
    pub tokens: u64,
    pub units: u64,
    pub root_children: u64,
    pub root_classes: [u64; 4],
    pub root_total: u64,
    pub level_counts: Vec<[u64; 9]>,
    /// From id 1, with the unseen words and the two empty entries before them, if there are any.
    pub words: Vec<String>,
    pub seen_words: u64,
    pub levels: Vec<Vec<PlainNode>>,
    pub fingerprints: Option<Vec<u32>>,
    unseen_words: u64,
    text_bytes: u64,
    columns: Vec<[u64; 6]>,
    regular_children: Vec<u64>,
    slots: Vec<u64>,
}

/// Each section with its padding, and the length of its content, by tag and level.
type Sections<'a> = BTreeMap<(String, usize), (&'a [u8], usize)>;

pub fn hash(bytes: &[u8]) -> u64 {
    const A: u64 = 0x9E37_79B9_7F4A_7C15;
    const B: u64 = 0xD1B5_4A32_D192_ED03;
    let fold = |a: u64, b: u64| a.wrapping_mul(b) ^ high_half(a, b);
    let mut hash = (bytes.len() as u64).wrapping_mul(B);
    for piece in bytes.chunks(16) {
        let [x, y] = Bits(&[piece, &[0; 16]].concat(), 0).array(64);
        hash = fold(fold(hash ^ x, A) ^ y, B);
    }
    hash
}

fn high_half(a: u64, b: u64) -> u64 {
    ((u128::from(a) * u128::from(b)) >> 64) as u64
}

pub fn fingerprint(unit: &[&str]) -> u32 {
    let mut sum = 0u64;
    for word in unit {
        let word_hash = hash(word.as_bytes()) % (1 << 32);
        sum = sum.wrapping_mul(0xD1B5_4A32_D192_ED03).wrapping_add(word_hash);
    }
    hash(&[sum.to_le_bytes(), (unit.len() as u64).to_le_bytes()].concat()) as u32
}

fn checksum(bytes: &[u8]) -> u64 {
    crc32fast::hash(bytes).into()
}

impl Plain {
    pub fn read(file: &[u8]) -> Plain {
        assert_eq!(file[..8], [0x89, 0x4E, 0x47, 0x4D, 0x0D, 0x0A, 0x1A, 0x0A]);
        let [version, header_checksum] = Bits(file, 64).array(32);
        let [offset, length] = Bits(file, 128).array(64).map(|value| value as usize);
        assert_eq!((length, &file[32..64]), (file.len(), &[0; 32][..]));
        assert_eq!(header_checksum, checksum(&[&file[16..64], &file[offset..]].concat()));

        let mut plain = Plain { version, ..Plain::default() };
        let mut header = Bits(file, offset * 8);
        let sections = match version {
            1 => plain.read_header_1(&mut header, &file[..offset]),
            _ => plain.read_header_2(&mut header, &file[..offset]),
        };
        assert_eq!(header.1, length * 8);
        for (section, _) in sections.values() {
            assert!(section.len() % 64 == 0 && section.ends_with(&[0; 520]));
        }
        let section = |tag: &str, level| sections[&(tag.to_owned(), level)].0;
        plain.read_vocabulary(section("WTXT", 0), section("WEND", 0), section("WTAB", 0));
        for (level, columns) in (1..).zip(plain.columns.clone()) {
            plain.read_level(section("DIRS", level), section("BLKS", level), columns);
        }
        if let Some(&(index, bytes)) = sections.get(&("fidx".to_owned(), 0)) {
            plain.fingerprints = Some(read_fingerprints(&index[..bytes], section("fgap", 0)));
        }
        plain
    }

    fn read_header_1<'a>(&mut self, header: &mut Bits<'_>, body: &'a [u8]) -> Sections<'a> {
        let [order, tokens, lowercase, unit, tokenizer_version] =
            [8, 32, 8, 32, 32].map(|width| header.take(width) as usize);
        let prune = header.list(|bits| bits.take(64));
        let mut set = |name: &str, value: &str| self.settings.insert(name.into(), value.into());
        set("tokens", ["prose", "words", "wordpunct", "space", "chars"][tokens]);
        set("lowercase", ["false", "true"][lowercase]);
        set("unit", ["sentence", "line", "document"][unit]);
        set("line_ends", "space");
        set("tokenizer_version", &tokenizer_version.to_string());
        if !prune.is_empty() {
            set("prune", &prune.iter().map(u64::to_string).collect::<Vec<_>>().join(","));
        }
        if header.take(8) == 1 {
            set("max_vocab", &header.take(32).to_string());
        }
        self.read_totals(header);
        self.seen_words = header.take(32);
        self.text_bytes = header.take(64);
        self.level_counts = header.list(|bits| bits.array(64));
        self.columns = header.list(|bits| bits.array(8));
        let keeps_all_above = |level| level < order && prune.get(level).is_none_or(|&at| at == 0);
        self.regular_children = (1..=order).map(|level| keeps_all_above(level).into()).collect();

        let level_names = (1..=order).flat_map(|level| [("DIRS", level), ("BLKS", level)]);
        let names = [("WTXT", 0), ("WEND", 0), ("WTAB", 0)].into_iter().chain(level_names);
        let entries = header.list(|bits| (bits.take(64) as usize, bits.take(32)));
        let mut sections = Sections::new();
        let mut rest = &body[64..];
        for ((tag, level), (size, stored_checksum)) in names.zip(entries) {
            let section = rest.split_off(..size).unwrap();
            assert_eq!(stored_checksum, checksum(section));
            sections.insert((tag.into(), level), (section, size));
        }
        assert!(rest.is_empty());
        sections
    }

    fn read_header_2<'a>(&mut self, header: &mut Bits<'_>, body: &'a [u8]) -> Sections<'a> {
        assert_eq!((self.version, &*header.string()), (2, "counts"));
        let settings = header.list(|bits| (bits.string(), bits.string()));
        assert!(settings.is_sorted());
        self.settings = settings.into_iter().collect();
        self.read_totals(header);
        self.seen_words = header.take(32);
        self.unseen_words = header.take(32);
        self.text_bytes = header.take(64);
        for (counts, columns, regular_children) in
            header.list(|bits| (bits.array(64), bits.array(8), bits.take(8)))
        {
            self.level_counts.push(counts);
            self.columns.push(columns);
            self.regular_children.push(regular_children);
        }

        let mut sections = Sections::new();
        let mut rest = &body[64..];
        for (tag, level, content) in
            header.list(|bits| (bits.array::<4>(8), bits.take(8), bits.take(64)))
        {
            let tag = tag.iter().map(|&letter| char::from(letter as u8)).collect();
            let content = content as usize;
            let section = rest.split_off(..(content + 520).next_multiple_of(64)).unwrap();
            sections.insert((tag, level as usize), (section, content));
        }
        let table = rest;
        let pages = body[..body.len() - table.len()].chunks(4096).enumerate();
        let checksums =
            pages.map(|(number, page)| checksum(&page[if number == 0 { 64 } else { 0 }..]));
        assert!(checksums.eq(table.chunks(4).map(|entry| Bits(entry, 0).take(32))));
        assert_eq!(header.take(64), hash(table));
        sections
    }

    fn read_totals(&mut self, header: &mut Bits<'_>) {
        self.tokens = header.take(64);
        self.units = header.take(64);
        self.root_children = header.take(32);
        self.root_classes = header.array(32);
        self.root_total = header.take(64);
    }

    fn read_vocabulary(&mut self, text: &[u8], ends: &[u8], table: &[u8]) {
        let last_id =
            self.seen_words + if self.unseen_words > 0 { 2 + self.unseen_words } else { 0 };
        let mut ends = Bits(ends, 0);
        let ends: Vec<_> =
            (0..=last_id).map(|_| ends.take(width(self.text_bytes)) as usize).collect();
        let word = |ends: &[usize]| str::from_utf8(&text[ends[0]..ends[1]]).unwrap().into();
        self.words = ends.windows(2).map(word).collect();
        let mut table = Bits(table, 0);
        self.slots = (0..4 * last_id / 3 + 1).map(|_| table.take(width(last_id) + 5)).collect();
    }

    pub fn id(&self, word: &str) -> Option<u32> {
        let hash = hash(word.as_bytes());
        let home = high_half(hash, self.slots.len() as u64) as usize;
        let mut slots = self.slots.iter().cycle().skip(home).take_while(|&&slot| slot != 0);
        let has = |slot: u64| slot % 32 == hash % 32 && self.words[slot as usize / 32 - 1] == word;
        slots.find(|&&slot| has(slot)).map(|slot| *slot as u32 / 32)
    }

    fn read_level(&mut self, directory: &[u8], blocks: &[u8], columns: [u64; 6]) {
        let depth = self.levels.len();
        let len = self.level_counts[depth][0] as usize;
        let is_top = depth + 1 == self.level_counts.len();
        let regular = self.regular_children[depth];
        let parents = self.levels.last().into_iter().flatten();
        let parents: Vec<_> =
            parents.flat_map(|node| node.children.clone().map(move |_| node)).collect();
        assert_eq!(parents.len(), if depth == 0 { 0 } else { len });

        let mut rows = Bits(directory, 0);
        let mut nodes = Vec::<PlainNode>::new();
        let mut sums = [0; 3];
        let mut block_start = 48;
        for _ in 0..len / 128 + 1 {
            let [pivot, first_key, shape, row_sums @ ..] =
                columns.map(|bits| rows.take(bits as usize));
            rows.1 = rows.1.next_multiple_of(8);
            assert_eq!(row_sums, sums);
            let pivot = pivot as usize + 48;
            let (counts, start) = read_counts(blocks, pivot, is_top, regular);
            let (key_sums, end) = read_sums(blocks, pivot, shape as usize);
            assert_eq!(start, std::mem::replace(&mut block_start, end));
            for (index, fields) in counts.into_iter().enumerate().take(len - nodes.len()) {
                let [count, children, adjusted, statistics @ ..] = fields;
                let number = nodes.len();
                let parent = parents.get(number);
                let key = match parent {
                    _ if index == 0 => first_key,
                    Some(parent) if parent.children.start < number => {
                        nodes[number - 1].key + key_sums[index] - key_sums[index - 1]
                    }
                    _ => key_sums[index] - key_sums[index - 1],
                };
                let (ids, suffix) = self.spell(parent.copied(), key as usize, number);
                let adjusted = if is_top { count } else { adjusted };
                let children = sums[2] as usize..(sums[2] + children) as usize;
                sums[0] += count - 1;
                sums[1] += if is_top { 0 } else { adjusted - 1 };
                sums[2] = children.end as u64;
                nodes.push(PlainNode { ids, key, count, adjusted, children, statistics, suffix });
            }
        }
        assert_eq!(blocks.len(), (block_start + 520).next_multiple_of(64));
        self.levels.push(nodes);
    }

    /// The ids and the suffix of node `number` of the level being read.
    fn spell(&self, parent: Option<&PlainNode>, key: usize, number: usize) -> (Vec<u32>, usize) {
        let Some(parent) = parent else {
            let id = if number as u64 == self.root_children {
                self.seen_words as usize + 2
            } else {
                number
            };
            return (vec![id as u32], 0);
        };
        let depth = self.levels.len();
        let first =
            if depth == 1 { 0 } else { self.levels[depth - 2][parent.suffix].children.start };
        let last = self.levels[depth - 1][first + key].ids[depth - 1];
        ([&parent.ids[..], &[last]].concat(), first + key)
    }
}

fn read_fingerprints(index: &[u8], gaps: &[u8]) -> Vec<u32> {
    let mut all = Vec::new();
    for row in index.chunks(10) {
        let mut row = Bits(row, 0);
        let [mut fingerprint, offset, others, low_width] =
            [32, 32, 8, 8].map(|bits| row.take(bits));
        let mut gaps = Bits(gaps, offset as usize * 8);
        all.push(fingerprint as u32);
        for _ in 0..others {
            let high = (0..).find(|_| gaps.take(1) == 1).unwrap();
            fingerprint += (high << low_width) + gaps.take(low_width as usize) + 1;
            all.push(fingerprint as u32);
        }
    }
    all
}

/// The sums of a block's keys, and the byte at which it ends.
fn read_sums(blocks: &[u8], pivot: usize, shape: usize) -> (Vec<u64>, usize) {
    let low_width = shape / 16;
    let high_bytes = shape % 16 + 17;
    let mut highs = Bits(blocks, pivot * 8);
    let mut lows = Bits(blocks, (pivot + high_bytes) * 8);
    let ones = (0..high_bytes as u64 * 8).filter(|_| highs.take(1) == 1);
    let sums = ones.zip(0..).map(|(at, node)| ((at - node) << low_width) + lows.take(low_width));
    let sums: Vec<_> = sums.collect();
    assert_eq!((sums.len(), sums[0], low_width), (128, 0, width(sums[127]).saturating_sub(7)));
    (sums, lows.1 / 8)
}

/// Each node's own values in the order of a record, and the byte at which the block begins.
fn read_counts(blocks: &[u8], pivot: usize, is_top: bool, regular: u64) -> (Vec<[u64; 8]>, usize) {
    let bitmap: [u64; 128] = Bits(blocks, (pivot - 16) * 8).array(1);
    let plane_bytes = bitmap.iter().sum::<u64>().min(64).div_ceil(8) as usize;
    let widths_at = pivot - 16 - if is_top { 1 } else { 6 };
    let planes_at = widths_at - plane_bytes * if is_top { 1 } else { 3 };
    let places = if is_top { [8, 0, 0, 0, 0, 0, 0] } else { [6, 6, 6, 5, 5, 6, 5] };
    let mut bits = Bits(blocks, widths_at * 8);
    let mut widths = places.map(|place| bits.take(place) as usize).to_vec();
    widths.push(widths[6]);
    let total: usize = widths.iter().sum();
    assert!(is_top || bits.take(9) == total as u64);

    let mut rank = 0;
    let mut record_at = planes_at * 8;
    let mut before = [0; 3];
    let nodes = bitmap.iter().map(|&is_irregular| {
        if is_irregular == 0 {
            return [1, regular, 1, 0, 0, 0, 0, 0];
        }
        let plane = |number| Bits(blocks, (planes_at + number * plane_bytes) * 8 + rank).take(1);
        let kind = match rank {
            64.. => [0, 0, 1],
            _ if is_top => [1 - plane(0), 1 - plane(0), plane(0)],
            _ => [0, 1, 2].map(plane),
        };
        rank += 1;
        match kind {
            [0, 0, 0] => [1, 0, 1, 0, 0, 0, 0, 0],
            [1, 0, z] => [2, 1, 1 + z, 1, 0, 0, 0, 0],
            [0, 1, z] => [2, 1, 1 + z, 0, 0, 1, 0, 0],
            [1, 1, z] => [2, 2 * regular, 1 + z, 0, 0, 0, 0, 0],
            _ => {
                record_at -= total;
                let mut bits = Bits(blocks, record_at);
                let mut fields: [u64; 8] = std::array::from_fn(|field| bits.take(widths[field]));
                for (field, less) in [1, 0, 1].into_iter().enumerate() {
                    let earlier = std::mem::replace(&mut before[field], fields[field]);
                    fields[field] = fields[field] - earlier + less;
                }
                fields
            }
        }
    });
    let nodes = nodes.collect();
    (nodes, record_at / 8)
}
