//! A model's tensors and settings under their GGUF names, whether they came from a GGUF file or from quantising.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};

use super::{Fallible, brief};

const ARCHITECTURES: [&str; 3] = ["llama", "qwen2", "qwen3"];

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
        check_architecture(text(&content.metadata, "general.architecture").unwrap_or("unnamed"))?;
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
        brief(cause)
    )
}

impl Weights {
    pub fn architecture(&self) -> &str {
        text(&self.metadata, "general.architecture").unwrap_or_default()
    }

    pub fn setting(&self, key: &str) -> Option<&Value> {
        self.metadata.get(&format!("{}.{key}", self.architecture()))
    }

    pub fn count(&self, key: &str) -> Fallible<usize> {
        let count = self
            .setting(key)
            .and_then(|value| value.to_u64().ok())
            .filter(|&count| count > 0);
        Ok(count.ok_or_else(|| format!("its settings lack {key}"))? as usize)
    }

    pub fn take(&mut self, name: &str) -> Fallible<QTensor> {
        self.tensors
            .remove(name)
            .ok_or_else(|| unsupported(&format!("a model without the tensor {name}")).into())
    }
}

pub fn text<'a>(metadata: &'a HashMap<String, Value>, key: &str) -> Option<&'a str> {
    metadata.get(key)?.to_string().ok().map(String::as_str)
}

pub fn check_architecture(name: &str) -> Fallible<()> {
    if ARCHITECTURES.contains(&name) {
        Ok(())
    } else {
        Err(unsupported(&format!("the architecture {name}")).into())
    }
}

pub fn unsupported(what: &str) -> String {
    let known = ARCHITECTURES.join(", ");
    format!(
        "{what} is not supported: choose a plain model of a known kind ({known}), or serve it at OPENAI_BASE_URL"
    )
}
