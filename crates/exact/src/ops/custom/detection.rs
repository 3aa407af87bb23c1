//! The last op of an SSD model. It decodes boxes from their anchors, and keeps the best of those that overlap.
//!
//! The inputs are each box's offsets from its anchor, its score for each class, and the anchors. The outputs are the
//! boxes that are kept, their classes, their scores and their number.

use super::Attributes;
use crate::ops::detection::intersection_over_union;
use crate::ops::prelude::*;

/// Libraries compute this op on the CPU, even beside an accelerator that has only 16 bits.
const FLOAT: FloatFormat = FloatFormat::F32;
const ANYTHING: Real = Real { value: 0.0, bound: f64::INFINITY };
const USUAL_DETECTIONS_PER_CLASS: usize = 100;

pub const POST_PROCESS: Definition = Definition::many(post_process, Steps::NONE);

fn post_process(node: &Node) -> Result<Vec<Array>> {
    let options = Attributes::of(node)?;
    let detector = Detector::new(node, &options)?;
    let (most, classes_each) =
        (options.count("max_detections")?, options.count("max_classes_per_detection")?);
    require!(classes_each > 0, "a box must have at least one class");
    node.budget.admit(&[most, classes_each, 4])?;
    let (mut rows, count) = match options.is_set("use_regular_nms") {
        true => detector
            .class_by_class(most, options.count_or("detections_per_class", USUAL_DETECTIONS_PER_CLASS)?)?,
        false => detector.by_best_class(most, classes_each)?,
    };
    rows.resize(most * classes_each, Row::UNWRITTEN);
    Ok(vec![
        Array::new(&[1, rows.len(), 4], rows.iter().flat_map(|row| row.corners)),
        Array::new(&[1, rows.len()], rows.iter().map(|row| row.class)),
        Array::new(&[1, rows.len()], rows.iter().map(|row| FLOAT.round(1.0, row.score))),
        Array::vector([Real::exact(count as f64)]),
    ])
}

/// One detection.
#[derive(Clone, Copy)]
struct Row {
    corners: [Real; 4],
    class: Real,
    score: Real,
}

impl Row {
    const UNWRITTEN: Self = Self { corners: [ANYTHING; 4], class: ANYTHING, score: ANYTHING };
    const ZEROS: Self = Self { corners: [Real::ZERO; 4], class: Real::ZERO, score: Real::ZERO };

    /// Widens the bounds, for a row that may change places with `other`.
    fn or(self, other: &Self) -> Self {
        let corners = std::array::from_fn(|at| self.corners[at].covering(other.corners[at].ends()));
        Self { corners, class: self.class.covering(other.class.ends()), ..self }
    }
}

struct Detector<'a> {
    node: &'a Node<'a>,
    boxes: Vec<[Real; 4]>,
    /// For each box, the score of each class. The background is left out.
    scores: Vec<Vec<Real>>,
    least_score: Real,
    most_overlap: Real,
}

impl<'a> Detector<'a> {
    fn new(node: &'a Node, options: &Attributes) -> Result<Self> {
        let [offsets, scores, anchors] = node.inputs()?;
        let ([batches, count, width], [.., columns]) = (offsets.dims()?, scores.dims::<3>()?);
        let classes = options.count("num_classes")?;
        require!(
            batches == 1 && width >= 4 && scores.shape[..2] == [1, count] && anchors.shape == [count, 4],
            "its boxes, scores and anchors do not fit together"
        );
        require!(
            classes > 0 && [classes, classes + 1].contains(&columns),
            "it needs one score for each class"
        );
        let scales = ["y_scale", "x_scale", "h_scale", "w_scale"].map(|name| Real::exact(options.real(name)));
        let decode = |(offsets, anchor): (&[Real], &[Real])| {
            let [(top, bottom), (left, right)] = [0, 1].map(|axis| {
                let [shift, growth] = [axis, axis + 2].map(|at| FLOAT.round(2.0, offsets[at] / scales[at]));
                let centre = FLOAT.round(4.0, shift * anchor[axis + 2]) + FLOAT.round(2.0, anchor[axis]);
                let half = FLOAT.round(8.0, growth.monotone(libm::exp) * anchor[axis + 2] * Real::exact(0.5));
                (FLOAT.round(1.0, centre - half), FLOAT.round(1.0, centre + half))
            });
            [top, left, bottom, right]
        };
        let boxes =
            Vec::from_iter(offsets.reals()?.chunks(width).zip(anchors.reals()?.chunks(4)).map(decode));
        let is_inverted =
            |[top, left, bottom, right]: &[Real; 4]| top.value > bottom.value || left.value > right.value;
        require!(!boxes.iter().any(is_inverted), "an anchor has a negative size");
        // A quantized score is made a float before it is compared.
        let as_float = |score: &Real| Real { value: FLOAT.nearest(score.value), ..*score };
        let of_classes = |row: &[Real]| row[columns - classes..].iter().map(as_float).collect();
        node.doubt_if(scores.reals()?.iter().any(|score| score.value.is_nan()));
        Ok(Self {
            node,
            boxes,
            scores: scores.reals()?.chunks(columns).map(of_classes).collect(),
            least_score: Real::exact(options.real("nms_score_threshold")),
            most_overlap: Real::exact(options.real("nms_iou_threshold")),
        })
    }

    fn row(&self, number: usize, class: usize) -> Row {
        Row {
            corners: self.boxes[number],
            class: Real::exact(class as f64),
            score: self.scores[number][class],
        }
    }

    /// The boxes to keep, the best first. Of two with the same score, the earlier one is better.
    fn suppress(&self, most: usize, score: impl Fn(usize) -> Real) -> Result<Vec<usize>> {
        let exceeds = |a: Real, b: Real| {
            self.node.doubt_if(a.is_near(b));
            a.value > b.value
        };
        let mut order =
            Vec::from_iter((0..self.boxes.len()).filter(|number| !exceeds(self.least_score, score(*number))));
        order.sort_by(|a, b| score(*b).value.total_cmp(&score(*a).value));
        let mut kept: Vec<usize> = Vec::new();
        for (rank, &number) in order.iter().enumerate() {
            if kept.len() == most {
                break;
            }
            self.node.budget.spend(&[kept.len(), 64])?;
            self.node.doubt_if(order.get(rank + 1).is_some_and(|next| score(number).is_near(score(*next))));
            let overlap =
                |better: &usize| intersection_over_union(FLOAT, &self.boxes[*better], &self.boxes[number]);
            if !kept.iter().any(|better| exceeds(overlap(better), self.most_overlap)) {
                kept.push(number);
            }
        }
        Ok(kept)
    }

    /// Boxes suppress each other whatever their classes. Each that is kept gets a row for each of its best classes.
    fn by_best_class(&self, most: usize, classes_each: usize) -> Result<(Vec<Row>, usize)> {
        let best =
            Vec::from_iter(self.scores.iter().map(|scores| scores.iter().fold(scores[0], |a, b| a.max(*b))));
        let (kept, mut rows) = (self.suppress(most, |number| best[number])?, Vec::new());
        for number in &kept {
            let all = (0..self.scores[*number].len()).map(|class| self.row(*number, class));
            rows.extend(self.best_rows(all.collect(), classes_each)?);
            rows.resize(rows.len().next_multiple_of(classes_each), Row::UNWRITTEN);
        }
        Ok((rows, kept.len()))
    }

    /// Boxes suppress only those of their own class.
    fn class_by_class(&self, most: usize, most_per_class: usize) -> Result<(Vec<Row>, usize)> {
        let mut all = Vec::new();
        for class in 0..self.scores.first().map_or(0, Vec::len) {
            let kept = self.suppress(most_per_class, |number| self.scores[number][class])?;
            all.extend(kept.into_iter().map(|number| self.row(number, class)));
        }
        let mut rows = self.best_rows(all, most)?;
        let count = rows.len();
        rows.resize(most, Row::ZEROS);
        Ok((rows, count))
    }

    /// Kernels differ in how they order rows with the same score, so any of those may stand in such a place.
    fn best_rows(&self, mut rows: Vec<Row>, most: usize) -> Result<Vec<Row>> {
        self.node.budget.spend(&[rows.len(), most.min(rows.len()), 8])?;
        rows.sort_by(|a, b| b.score.value.total_cmp(&a.score.value));
        let with_ties = |row: &Row| {
            let ties = rows
                .iter()
                .filter(|other| other.score.value == row.score.value || other.score.is_near(row.score));
            ties.fold(*row, Row::or)
        };
        Ok(rows.iter().take(most).map(with_ties).collect())
    }
}
