//! A model's tensors and settings under their GGUF names, whether they came from a GGUF file or
//! from quantising.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{self, Content, Value};

use super::error::{BoxError, Fallible, first_line};

const ARCHITECTURES: [&str; 5] = ["granite", "llama", "qwen2", "qwen3", "smollm3"];
/// SmolLM3 does not rotate queries and keys in every fourth layer. GGUF has no setting for this.
pub const SMOLLM3_NO_ROPE_INTERVAL: usize = 4;

pub struct Weights {
    pub metadata: HashMap<String, Value>,
    pub tensors: BTreeMap<String, QTensor>,
}

/// A GGUF file whose header has been read.
pub struct Gguf {
    pub content: Content,
    reader: BufReader<File>,
}

impl Gguf {
    pub fn open(path: &Path) -> Fallible<Self> {
        let mut reader = BufReader::new(File::open(path)?);
        let content = Content::read(&mut reader).map_err(unreadable)?;
        let architecture = metadata_text(&content.metadata, "general.architecture");
        check_architecture(architecture.unwrap_or("unnamed"))?;
        Ok(Self { content, reader })
    }

    pub fn read(mut self) -> Fallible<Weights> {
        let mut tensors = BTreeMap::new();
        for name in self.content.tensor_infos.keys() {
            let tensor = self
                .content
                .tensor(&mut self.reader, name, &Device::Cpu)
                .map_err(unreadable)?;
            tensors.insert(name.clone(), tensor);
        }
        Ok(Weights {
            metadata: self.content.metadata,
            tensors,
        })
    }
}

fn unreadable(cause: candle_core::Error) -> String {
    format!(
        "it is not a whole GGUF file of a supported kind ({}): download a Q6_K or Q8_0 file",
        first_line(cause)
    )
}

impl Weights {
    pub fn architecture(&self) -> &str {
        metadata_text(&self.metadata, "general.architecture").unwrap_or_default()
    }

    /// GGUF prefixes each setting with the architecture. `key` is the part after that.
    pub fn setting(&self, key: &str) -> Option<&Value> {
        self.metadata.get(&format!("{}.{key}", self.architecture()))
    }

    /// A setting that must be a positive whole number.
    pub fn count(&self, key: &str) -> Fallible<usize> {
        match self.setting(key).map(Value::to_u64) {
            Some(Ok(count)) if count > 0 => Ok(count as usize),
            _ => Err(format!("its settings lack {key}").into()),
        }
    }

    /// A setting that is a number with a fraction, or `default` if the model has none.
    pub fn number_or(&self, key: &str, default: f32) -> Fallible<f32> {
        Ok(self.setting(key).map_or(Ok(default), Value::to_f32)?)
    }

    /// Whether the rope (rotary position embedding) pairs neighbouring values of a head, and not
    /// its two halves. In GGUF it does so for every architecture that derives from Llama.
    pub fn has_interleaved_rope(&self) -> bool {
        !self.architecture().starts_with("qwen")
    }

    /// Removes and returns a tensor that the model must have.
    pub fn take(&mut self, name: &str) -> Fallible<QTensor> {
        self.tensors
            .remove(name)
            .ok_or_else(|| unsupported(&format!("a model without the tensor {name}")))
    }

    pub fn write_gguf(&self, file: &mut BufWriter<File>) -> candle_core::Result<()> {
        let metadata: Vec<_> = self
            .metadata
            .iter()
            .map(|(key, value)| (key.as_str(), value))
            .collect();
        let tensors: Vec<_> = self
            .tensors
            .iter()
            .map(|(name, tensor)| (name.as_str(), tensor))
            .collect();
        gguf_file::write(file, &metadata, &tensors)
    }
}

pub fn metadata_text<'a>(metadata: &'a HashMap<String, Value>, key: &str) -> Option<&'a str> {
    metadata.get(key)?.to_string().ok().map(String::as_str)
}

pub fn check_architecture(name: &str) -> Fallible<()> {
    if ARCHITECTURES.contains(&name) {
        Ok(())
    } else {
        Err(unsupported(&format!("the architecture {name}")))
    }
}

pub fn unsupported(what: &str) -> BoxError {
    let known = ARCHITECTURES.join(", ");
    let message = format!(
        "{what} is not supported: choose a plain model of a known kind ({known}), or serve it at \
         OPENAI_BASE_URL"
    );
    message.into()
}
