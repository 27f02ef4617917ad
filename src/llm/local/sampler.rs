//! Picks each next token from the model's logits.

use candle_core::{Result, Tensor};
use candle_transformers::generation::LogitsProcessor;

use super::generation::Generation;

pub struct TokenSampler {
    processor: LogitsProcessor,
    top_p: Option<f64>,
}

impl TokenSampler {
    pub fn new(request: &Generation) -> Self {
        let seed = request.seed.unwrap_or_else(|| fastrand::u64(..));
        // A top_p of zero should leave only the likeliest token, but candle takes it to mean no
        // limit. With no temperature, candle takes the likeliest token.
        let temperature = Some(request.temperature).filter(|_| request.top_p != Some(0.0));
        Self {
            processor: LogitsProcessor::new(seed, temperature, request.top_p),
            top_p: request.top_p,
        }
    }

    pub fn sample(&mut self, logits: &Tensor) -> Result<u32> {
        match self.top_p {
            Some(top_p) => self
                .processor
                .sample_f(logits, |probabilities| drop_tail(probabilities, top_p)),
            None => self.processor.sample(logits),
        }
    }
}

/// Sets to zero the tokens that cannot be among the likeliest `top_p`: all of them together hold
/// less than the share that is left out. The choice stays the same, and candle's sort of the whole
/// vocabulary becomes fast, since nearly all its values are then equal.
fn drop_tail(probabilities: &mut [f32], top_p: f64) {
    let cutoff = ((1.0 - top_p) / probabilities.len() as f64) as f32;
    for probability in probabilities {
        if *probability < cutoff {
            *probability = 0.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn dropping_the_tail_changes_no_choice() {
        let mut random = fastrand::Rng::with_seed(7);
        for top_p in [0.1, 0.9, 0.99, 1.0] {
            let [mut plain, processor] =
                [(); 2].map(|()| LogitsProcessor::new(1, Some(0.8), Some(top_p)));
            let mut sampler = TokenSampler {
                processor,
                top_p: Some(top_p),
            };
            for _ in 0..50 {
                let logits: Vec<f32> = (0..500).map(|_| random.f32() * 20.0).collect();
                let logits = Tensor::new(logits, &Device::Cpu).unwrap();
                assert_eq!(
                    sampler.sample(&logits).unwrap(),
                    plain.sample(&logits).unwrap()
                );
            }
        }
    }
}
