//! Chooses the range of each tensor's values.

use anyhow::Result;
use tflite_model::TensorType;

use super::{Evaluate, Filling, Sketch, feed, store};
use crate::beyond::Beyond;
use crate::domain::Domain;
use crate::grid::Span;
use crate::random::Random;
use crate::role::{Contents, Role, Scaling};
use crate::scenario::{Scales, Scenario, Values};

impl Sketch {
    /// The range of each group of values in each tensor.
    pub(super) fn spans(&mut self) -> Vec<Vec<Span>> {
        let strength = self.random.uniform(0.6, 1.0);
        let mut spans: Vec<Vec<Span>> = Vec::new();
        for (role, tensor) in self.roles.iter().zip(&self.graph.main().tensors) {
            let groups = role.scaling.layout(&tensor.shape).0;
            spans.push(match (&role.contents, role.scaling) {
                (Contents::Values(_), Scaling::SameAs(other)) if !spans[other].is_empty() => {
                    spans[other].clone()
                }
                (Contents::Values(domain), scaling) => (0..groups)
                    .map(|_| span(*domain, scaling, self.scenario, strength, &mut self.random))
                    .collect(),
                _ => Vec::new(),
            });
        }
        if self.scenario.beyond == Some(Beyond::DegenerateScale) {
            self.collapse_one(&mut spans);
        }
        spans
    }

    /// A converter gives a tensor or a channel that is all zeros a range of about a millionth.
    fn collapse_one(&mut self, spans: &mut [Vec<Span>]) {
        let has_own_scale = |role: &Role| {
            role.scaling == Scaling::FromValues || matches!(role.scaling, Scaling::Symmetric(_))
        };
        let tensors = Vec::from_iter((0..spans.len()).filter(|tensor| has_own_scale(&self.roles[*tensor])));
        let collapsed = self.random.one_of(&tensors);
        let group = self.random.below(spans[collapsed].len());
        for (tensor, spans) in spans.iter_mut().enumerate() {
            if tensor == collapsed || self.roles[tensor].scaling == Scaling::SameAs(collapsed) {
                spans.iter_mut().skip(group).take(1).for_each(|span| *span = span.times(1e-6 / span.size()));
            }
        }
    }

    /// Finds the ranges of computed tensors as a converter does: by running the model in floats.
    pub(super) fn calibrate(
        &mut self,
        spans: &mut [Vec<Span>],
        constants: &[Filling],
        inputs: &[Filling],
        evaluate: Evaluate,
    ) -> Result<()> {
        let wanted = Vec::from_iter(
            (0..self.roles.len()).filter(|tensor| self.roles[*tensor].scaling == Scaling::Calibrated),
        );
        if wanted.is_empty() {
            return Ok(());
        }
        let mut floats = self.graph.clone();
        for (tensor, role) in floats.main_mut().tensors.iter_mut().zip(&self.roles) {
            if role.scaling != Scaling::None {
                tensor.tensor_type = TensorType::Float32;
            }
        }
        floats.main_mut().outputs.clone_from(&wanted);
        let no_grids = vec![None; self.roles.len()];
        store(&mut floats, constants, &no_grids);
        let results = evaluate(&floats, &[feed(&floats, inputs, &no_grids)?])?.concat();
        let input_size = spans.iter().flatten().next().map_or(1.0, |span| span.size());
        for (tensor, result) in wanted.into_iter().zip(results) {
            spans[tensor] = vec![self.output_span(&result.reals(), input_size)];
        }
        Ok(())
    }

    fn output_span(&mut self, results: &[f64], input_size: f64) -> Span {
        let seen = Span::around(results);
        // A few results, or equal ones, do not predict the range of the next invoke.
        let is_telling =
            results.len() >= 16 && !matches!(self.scenario.values, Values::Flat | Values::OneSign);
        let least = input_size * if is_telling { 0.02 } else { 0.25 };
        let span = if seen.size() < least { seen.widened(least) } else { seen };
        match self.scenario.scales {
            Scales::Saturating => span.times(self.random.uniform(0.25, 0.5)),
            Scales::Narrow => span.times(1.0 / self.random.uniform(300.0, 1000.0)),
            // Without a margin, saturation would hide a fused activation that is ignored.
            _ if self.random.chance(0.75) => span.widened(span.size() * self.random.uniform(0.05, 0.4)),
            _ => span,
        }
    }
}

/// The range of one tensor's values, or of one group of its weights. Each differs, so that no two have one scale.
fn span(domain: Domain, scaling: Scaling, scenario: Scenario, strength: f64, random: &mut Random) -> Span {
    let (near, far) = (random.uniform(0.3, 1.0), random.uniform(0.7, 1.0));
    let (low, high) = match scaling {
        Scaling::Symmetric(_) | Scaling::FullRange(_) => (near, near),
        // Both ends must be at full scale, also on the symmetric grid of int16.
        _ if scenario.values == Values::OneSign => (far, far),
        _ if domain.low < 0.0 && random.chance(0.3) => (far, near),
        _ => (near, far),
    };
    let stretch = match scenario.scales {
        Scales::Tiny => libm::pow(domain.leeway, -strength),
        Scales::Huge => libm::pow(domain.leeway, strength),
        _ => 1.0,
    };
    Span { low: domain.low * low, high: domain.high * high }.times(stretch)
}
