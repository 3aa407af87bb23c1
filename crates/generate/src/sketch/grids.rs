//! Gives each quantized tensor the scales and the zero point that cover its range.

use anyhow::{Context, Result};
use half::f16;
use tflite_model::TensorType;

use super::Sketch;
use crate::beyond::Beyond;
use crate::domain::Variety;
use crate::elements::Elements;
use crate::grid::{Grid, Span};
use crate::role::{Contents, Groups, Id, Scaling};
use crate::scenario::Scales;

impl Sketch {
    pub(super) fn grids(&self, spans: &[Vec<Span>]) -> Result<Vec<Option<Grid>>> {
        let tensors = &self.graph.main().tensors;
        let is_power_of_two = self.scenario.scales == Scales::PowerOfTwo;
        let first_from_values = self.roles.iter().position(|role| role.scaling == Scaling::FromValues);
        let mut grids: Vec<Option<Grid>> = Vec::new();
        for ((role, tensor), spans) in self.roles.iter().zip(tensors).zip(spans) {
            let earlier =
                |other: Id| grids[other].as_ref().context("a scale comes from a tensor that has none");
            let is_weights =
                matches!(role.contents, Contents::Values(domain) if domain.variety == Variety::Tame);
            let shared = first_from_values.filter(|first| {
                let is_alike = *first < grids.len() && tensors[*first].tensor_type == tensor.tensor_type;
                self.scenario.scales == Scales::Equal && is_alike && !is_weights
            });
            let grid = match (role.scaling, shared) {
                (Scaling::None, _) => None,
                (Scaling::SameAs(other), _) | (Scaling::FromValues | Scaling::Calibrated, Some(other)) => {
                    Some(earlier(other)?.clone())
                }
                (Scaling::FromValues | Scaling::Calibrated, None) => {
                    let is_symmetric = tensor.tensor_type == TensorType::Int16
                        && self.scenario.beyond != Some(Beyond::ZeroPoint);
                    let mut grid =
                        Grid::covering(tensor.tensor_type, spans[0], is_symmetric, is_power_of_two);
                    // A zero point is the one limit that these weights pass. Kernels may still count on there being no -128.
                    if is_weights
                        && tensor.tensor_type == TensorType::Int8
                        && self.scenario.beyond == Some(Beyond::ZeroPoint)
                    {
                        grid.ends.0 += 1;
                    }
                    Some(grid)
                }
                (Scaling::Symmetric(groups) | Scaling::FullRange(groups), _) => {
                    let (run, is_full_range) =
                        (role.scaling.layout(&tensor.shape).1, role.scaling == Scaling::FullRange(groups));
                    let mut grid =
                        Grid::symmetric(tensor.tensor_type, spans, run, is_full_range, is_power_of_two);
                    if let Groups::Blocks { .. } = groups {
                        grid.scales
                            .iter_mut()
                            .for_each(|scale| *scale = f16::from_f32_const(*scale).to_f32_const());
                    }
                    Some(grid)
                }
                (Scaling::Fixed(scale, zero_point), _) => {
                    Some(Grid::fixed(tensor.tensor_type, scale, zero_point))
                }
                (Scaling::Product(x, weights), _) => {
                    Some(Grid::product(tensor.tensor_type, earlier(x)?, earlier(weights)?))
                }
            };
            grids.push(grid);
        }
        Ok(grids)
    }

    /// Writes the scales into the model.
    pub(super) fn declare(&mut self, grids: &[Option<Grid>]) {
        let tensors = &mut self.graph.main_mut().tensors;
        for (index, (role, grid)) in self.roles.iter().zip(grids).enumerate() {
            let Some(grid) = grid else { continue };
            let tensor = std::mem::take(&mut tensors[index]);
            let scaling = if let Scaling::SameAs(other) = role.scaling {
                self.roles[other].scaling
            } else {
                role.scaling
            };
            tensors[index] = match scaling.groups() {
                Some(Groups::Channels { axis }) => tensor.quantized_per_channel(axis, &grid.scales),
                Some(Groups::Blocks { size, scales }) => {
                    let reals = Elements::Reals(grid.scales.iter().map(|scale| f64::from(*scale)).collect());
                    tensors[scales].data = Some(reals.stored(TensorType::Float16, None).into());
                    tensor.quantized_blockwise(size as i32, scales)
                }
                _ if grid.scales.len() > 1 => tensor.quantized_per_channel(0, &grid.scales),
                _ => tensor.quantized(grid.scales.first().copied().unwrap_or(1.0), grid.zero_point),
            };
        }
    }
}
