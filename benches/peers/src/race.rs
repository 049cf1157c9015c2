//! Measures contenders in turn, so that a slow moment of the machine falls on all of them alike.

use crate::{Result, meter};

/// A sample repeats short work until it has cost this much.
const SAMPLE: f64 = 8e6;

struct Contender<'a> {
    name: String,
    /// Returns the cost per item.
    sample: Box<dyn FnMut() -> Result<f64> + 'a>,
    limit: Option<f64>,
}

/// The first contender is the one judged; each ratio is its median over another's.
pub struct Race<'a> {
    title: String,
    rounds: usize,
    items: usize,
    contenders: Vec<Contender<'a>>,
}

impl<'a> Race<'a> {
    /// `items` is how many entities, tasks or frames one run of the work covers.
    pub fn new(title: impl Into<String>, items: usize) -> Self {
        Self { title: title.into(), rounds: 41, items, contenders: Vec::new() }
    }

    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// Sets the count of items for the contenders that follow.
    pub fn items(self, items: usize) -> Self {
        Self { items, ..self }
    }

    /// Adds work that can be repeated as it stands.
    pub fn repeat(self, name: &str, mut work: impl FnMut() -> Result + 'a) -> Self {
        let mut runs = 1;
        self.once(name, move || {
            // The others have had the caches since the last sample, and a new game takes two frames to settle.
            (0..2).try_for_each(|_| work())?;
            loop {
                let cost = meter::cost(|| (0..runs).try_for_each(|_| work()))?;
                if cost >= SAMPLE {
                    return Ok(cost / f64::from(runs));
                }
                runs *= 2;
            }
        })
    }

    /// Adds work that sets itself up and says what the part that counts has cost.
    pub fn once(mut self, name: &str, mut cost: impl FnMut() -> Result<f64> + 'a) -> Self {
        let items = self.items as f64;
        let sample = Box::new(move || Ok(cost()? / items));
        self.contenders.push(Contender { name: name.into(), sample, limit: None });
        self
    }

    /// Sets the target for the ratio to the contender added last.
    pub fn at_most(mut self, ratio: impl Into<Option<f64>>) -> Self {
        if let Some(last) = self.contenders.last_mut() {
            last.limit = ratio.into();
        }
        self
    }

    /// Prints the table, and returns each contender's median.
    pub fn run(mut self) -> Result<Vec<f64>> {
        let mut samples = vec![Vec::new(); self.contenders.len()];
        for _ in 0..if meter::counts_instructions() { 1 } else { self.rounds } {
            for (contender, samples) in self.contenders.iter_mut().zip(&mut samples) {
                samples.push((contender.sample)()?);
            }
        }
        let medians: Vec<f64> = samples.into_iter().map(median).collect();
        println!("{}", self.title);
        for (nth, (contender, median)) in self.contenders.iter().zip(&medians).enumerate() {
            let ratio = medians[0] / median;
            let comparison = match contender.limit {
                _ if nth == 0 => String::new(),
                Some(limit) => format!("   ratio {ratio:5.2}   at most {limit}: {}", verdict(ratio <= limit)),
                None => format!("   ratio {ratio:5.2}"),
            };
            println!("  {:<32}{}{comparison}", contender.name, meter::format(*median));
        }
        Ok(medians)
    }
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
