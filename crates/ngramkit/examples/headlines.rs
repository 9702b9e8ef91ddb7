//! Writes ten short, different samples on all cores: `cargo run --example headlines MODEL [PROMPT]`.

use std::env;
use std::error::Error;

use ngramkit::{Batch, GenerateOptions, Model};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let model = Model::open(arguments.next().ok_or("name a model")?)?;
    let prompt = arguments.next().unwrap_or_default();

    let options = GenerateOptions { max_chars: Some(80), unique: true, ..Default::default() };
    let batch = Batch { samples: 10, seed: 1, threads: None };
    for sample in model.generator(&options)?.samples(&[prompt], batch)? {
        println!("{}", sample.text);
    }
    Ok(())
}
