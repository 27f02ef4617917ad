//! The keys and values of the tokens that a sequence has read, and attention over them.
//!
//! They are kept in pages that never change once they are full, so clones share them.

use candle_core::{D, Device, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_transformers::utils::build_causal_mask;

const PAGE_TOKENS: usize = 64;

#[derive(Clone, Default)]
pub struct KvCache {
    layers: Vec<LayerCache>,
    tokens: usize,
}

#[derive(Clone, Default)]
pub struct LayerCache {
    pages: Vec<Page>,
}

/// One layer's cache for some consecutive tokens. Both shapes are (key heads, tokens, head size).
#[derive(Clone)]
struct Page {
    keys: Tensor,
    values: Tensor,
}

impl KvCache {
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// Its memory, with shared pages counted in full.
    pub fn bytes(&self) -> usize {
        let pages = self.layers.iter().flat_map(|layer| &layer.pages);
        let numbers = pages.map(|page| page.keys.elem_count() + page.values.elem_count());
        numbers.sum::<usize>() * size_of::<f32>()
    }

    /// Counts `tokens` more, which the caller then appends to each of the layers.
    pub fn grow(&mut self, layers: usize, tokens: usize) {
        self.layers.resize(layers, LayerCache::default());
        self.tokens += tokens;
    }

    pub fn layer(&mut self, index: usize) -> &mut LayerCache {
        &mut self.layers[index]
    }

    /// Keeps only the first `tokens`.
    pub fn truncate(&mut self, tokens: usize) -> Result<()> {
        if tokens >= self.tokens {
            return Ok(());
        }
        self.tokens = tokens;
        for layer in &mut self.layers {
            layer.truncate(tokens)?;
        }
        Ok(())
    }
}

impl LayerCache {
    /// Only the last page is ever copied, so a step costs the same however long the prompt is. The
    /// new tokens must fit in one page.
    pub fn append(&mut self, keys: Tensor, values: Tensor) -> Result<()> {
        match self.pages.last_mut() {
            Some(last) if last.keys.dim(1)? < PAGE_TOKENS => {
                last.keys = Tensor::cat(&[&last.keys, &keys], 1)?;
                last.values = Tensor::cat(&[&last.values, &values], 1)?;
            }
            _ => self.pages.push(Page { keys, values }),
        }
        Ok(())
    }

    fn truncate(&mut self, tokens: usize) -> Result<()> {
        self.pages.truncate(tokens.div_ceil(PAGE_TOKENS));
        let in_last_page = tokens % PAGE_TOKENS;
        if let Some(last) = self.pages.last_mut()
            && in_last_page > 0
        {
            last.keys = last.keys.narrow(1, 0, in_last_page)?.force_contiguous()?;
            last.values = last.values.narrow(1, 0, in_last_page)?.force_contiguous()?;
        }
        Ok(())
    }

    /// Causal attention of the newest tokens over all the tokens. The shape of `queries` and of the
    /// result is (heads, tokens, head size).
    pub fn attend(&self, queries: &Tensor) -> Result<Tensor> {
        let pages = &self.pages;
        let (heads, length, head_size) = queries.dims3()?;
        // Heads that share a key head become rows of one matrix, so no key is repeated.
        let grouped = queries.reshape((pages[0].keys.dim(0)?, (), head_size))?;
        let scores = pages
            .iter()
            .map(|page| grouped.matmul(&page.keys.t()?))
            .collect::<Result<Vec<_>>>()?;
        let mut scores = Tensor::cat(&scores, D::Minus1)?;
        if length > 1 {
            let total = scores.dim(D::Minus1)?;
            let future = build_causal_mask(length, total - length, &Device::Cpu)?
                .to_dtype(scores.dtype())?;
            let masked = scores
                .reshape((heads, length, total))?
                .broadcast_add(&(future * f64::from(f32::MIN))?)?;
            scores = masked.reshape(scores.shape())?;
        }
        let probabilities = softmax_last_dim(&scores)?;
        let mut sum = grouped.zeros_like()?;
        let mut start = 0;
        for page in pages {
            let tokens = page.values.dim(1)?;
            let page_probabilities = probabilities.narrow(D::Minus1, start, tokens)?;
            sum = (sum + page_probabilities.matmul(&page.values)?)?;
            start += tokens;
        }
        sum.reshape(queries.shape())
    }
}
