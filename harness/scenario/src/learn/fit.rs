//! Chooses the few conditions that best part the probes that fail from those that do not.

use std::collections::HashSet;

use super::Sample;
use crate::Quantity::{self, *};
use crate::Relation::{self, *};
use crate::quantity::Operand;
use crate::{Condition, Element, ProbeEnding};

pub(super) const MOST_SAMPLES: usize = 384;
/// Beside those that name the model and the step.
const MOST_CONDITIONS: usize = 5;
/// The lists of each length that the search goes on from.
const KEPT_LISTS: usize = 16;
/// The operands, and the axes and values of each, that conditions are made of.
const MOST_OPERANDS: usize = 8;
const MOST_PLACES: usize = 6;

/// Some of the samples, by their indices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Set([u128; MOST_SAMPLES / 128]);

impl Set {
    fn of(members: impl Iterator<Item = bool>) -> Set {
        let mut set = Set(Default::default());
        for (index, is_member) in members.enumerate() {
            set.0[index / 128] |= u128::from(is_member) << (index % 128);
        }
        set
    }

    fn and(self, other: Set) -> Set {
        Set(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    fn count(self) -> f64 {
        self.0.iter().map(|word| f64::from(word.count_ones())).sum()
    }
}

/// A condition that a list might have.
struct Candidate {
    condition: Condition,
    holds_for: Set,
    /// How many failing probes it has to be worth. One that is more likely to fit by chance costs more.
    cost: f64,
}

#[derive(Clone)]
struct List {
    /// Indices of candidates.
    members: Vec<usize>,
    holds_for: Set,
    cost: f64,
}

/// What can be measured of an operand, with the cost of a condition on each.
fn quantities_of(operand: Operand, is_parameter: bool) -> Vec<(Quantity, f64)> {
    let number = operand.number;
    let mut quantities = vec![(Rank(number), 0.3), (Elements(number), 0.3)];
    let axes = operand.shape.len().min(MOST_PLACES) as i8;
    quantities.extend((0..axes).chain(-axes.min(2)..0).map(|axis| (Size(number, axis), 0.4)));
    if is_parameter || operand.unusual_values().next().is_some() {
        quantities.extend([LeastValue, GreatestValue, Zeros].map(|quantity| (quantity(number), 0.4)));
        quantities.extend([Repeats, ProductOfValues, SumOfValues].map(|quantity| (quantity(number), 0.7)));
        quantities.extend((0..MOST_PLACES as u8).map(|index| (Value(number, index), 0.5)));
    }
    quantities
}

/// The comparisons that hold for the chosen sample.
fn comparisons(samples: &[Sample], chosen: usize, wanted: &[&Sample]) -> Vec<Candidate> {
    let probe = &samples[chosen].probe;
    // Like `Condition::Compare`, this knows nothing of a probe in which nothing is unusual.
    let measure = |quantity: Quantity, sample: &Sample| {
        let operands = sample.operands();
        quantity.measure(operands.iter().copied()).filter(|_| operands.iter().any(|it| it.is_unusual()))
    };
    let column = |quantity| samples.iter().map(|sample| measure(quantity, sample)).collect::<Vec<_>>();
    let operands = samples[chosen].operands().into_iter().take(MOST_OPERANDS);
    let quantities =
        operands.flat_map(|it| quantities_of(it, probe.is_parameter(it.number))).chain([(HighestRank, 0.35)]);
    let columns = quantities.map(|(quantity, cost)| (quantity, cost, column(quantity)));
    let columns: Vec<_> = columns.filter(|(.., column)| column[chosen].is_some()).collect();

    let mut candidates = Vec::new();
    for (place, (left, cost, lefts)) in columns.iter().enumerate() {
        let mut offer = |relations: &[Relation], right: Quantity, rights: &[Option<i64>], extra_cost: f64| {
            for &relation in relations.iter().filter(|relation| relation.holds(lefts[chosen], rights[chosen])) {
                let holds_for = Set::of(lefts.iter().zip(rights).map(|(&left, &right)| relation.holds(left, right)));
                let condition = Condition::Compare(*left, relation, right);
                candidates.push(Candidate { condition, holds_for, cost: cost + extra_cost });
            }
        };
        let mut numbers: Vec<i64> = wanted.iter().filter_map(|sample| measure(*left, sample)).collect();
        numbers.sort_unstable();
        numbers.dedup();
        for number in numbers {
            // Faults begin at small numbers. A large one more likely marks where the probes happened to lie.
            let extra_cost = if (-1..=1).contains(&number) {
                0.0
            } else if number.unsigned_abs() < 8 {
                0.1
            } else {
                0.5
            };
            // Nothing counts below 0, so there `Equals` says it better. Elsewhere a range is the likelier truth.
            let relations = if number == 0 { [Equals, AtLeast, AtMost] } else { [AtLeast, AtMost, Equals] };
            offer(&relations, Number(number), &vec![Some(number); samples.len()], extra_cost);
        }
        offer(&[NoMultipleOf], Number(2), &vec![Some(2); samples.len()], 0.6);
        if let Size(operand, axis) = *left {
            let own = OwnSize(operand, axis);
            offer(&[DiffersFrom, Equals, Below, Above, NoMultipleOf], own, &column(own), 0.2);
        }
        for (right, right_cost, rights) in &columns[..place] {
            if left.operand() != right.operand() {
                let relations = [DiffersFrom, Equals, Below, Above, AtMost, AtLeast];
                offer(&relations, *right, rights, right_cost + 0.6);
            }
        }
    }
    candidates
}

/// The other conditions that hold for the chosen sample.
fn circumstances(samples: &[Sample], chosen: usize, wanted: &[&Sample]) -> Vec<Candidate> {
    let probe = &samples[chosen].probe;
    let mut conditions =
        vec![Condition::Xnnpack(probe.xnnpack), Condition::Empty(false), Condition::Broadcast, Condition::Misfit];
    let element_of = |sample: &Sample| match &sample.kernel {
        Some(kernel) => kernel.inputs.first().map(|input| input.element),
        None => sample.probe.model().element(),
    };
    if let Some(element) = element_of(&samples[chosen]) {
        let mut failed: Vec<Element> = wanted.iter().filter_map(|sample| element_of(sample)).collect();
        failed.sort_by_key(|element| *element as u8);
        failed.dedup();
        conditions.extend([Condition::Element(failed), Condition::Element(vec![element])]);
    }
    conditions.retain(|condition| samples[chosen].holds(condition));
    let candidate = |condition: Condition| {
        let holds_for = Set::of(samples.iter().map(|sample| sample.holds(&condition)));
        Candidate { condition, holds_for, cost: 0.3 }
    };
    conditions.into_iter().map(candidate).collect()
}

pub(super) fn needs_the_unusual(condition: &Condition) -> bool {
    matches!(condition, Condition::Compare(..) | Condition::Misfit)
}

/// The best list that holds for the chosen sample. It gains 1 for each wanted sample that it covers, and loses `penalty`
/// for each that had no fault. `None` if every list would cover a plain use of a model that is no variant.
pub(super) fn fit(
    samples: &[Sample],
    chosen: usize,
    is_wanted: &impl Fn(&Sample) -> bool,
    penalty: f64,
) -> Option<Vec<Condition>> {
    let wanted: Vec<&Sample> = samples.iter().filter(|sample| is_wanted(sample)).collect();
    let mut candidates = circumstances(samples, chosen, &wanted);
    candidates.extend(comparisons(samples, chosen, &wanted));
    // Of those that the samples cannot tell apart, the cheapest stays.
    candidates.sort_by(|one, other| one.cost.total_cmp(&other.cost));
    let mut seen = HashSet::new();
    candidates.retain(|it| seen.insert((it.holds_for, needs_the_unusual(&it.condition))));

    let gains = Set::of(samples.iter().map(is_wanted));
    let losses = Set::of(samples.iter().map(|sample| sample.ending == ProbeEnding::NoFault));
    let worth = |list: &List, penalty: f64| {
        list.holds_for.and(gains).count() - penalty * list.holds_for.and(losses).count() - list.cost
    };
    let probe = &samples[chosen].probe;
    let spares_plain_use = |list: &List| {
        probe.model().is_variant() || list.members.iter().any(|&it| needs_the_unusual(&candidates[it].condition))
    };

    let mut kept = vec![List { members: Vec::new(), holds_for: Set::of(samples.iter().map(|_| true)), cost: 0.0 }];
    let mut best = kept.iter().find(|list| spares_plain_use(list)).cloned();
    for length in 1..=MOST_CONDITIONS {
        let mut longer = Vec::new();
        for list in &kept {
            for (index, candidate) in candidates.iter().enumerate() {
                let (holds_for, cost) = (list.holds_for.and(candidate.holds_for), list.cost + candidate.cost);
                let list = List { members: [&list.members[..], &[index]].concat(), holds_for, cost };
                if spares_plain_use(&list) && best.as_ref().is_none_or(|it| worth(&list, penalty) > worth(it, penalty))
                {
                    best = Some(list.clone());
                }
                // A short list can still shed the probes that it covers for nothing, so they count for less.
                longer.push((worth(&list, penalty * length as f64 / (2 * MOST_CONDITIONS) as f64), list));
            }
        }
        longer.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        let mut seen = HashSet::new();
        kept =
            longer.into_iter().map(|(_, list)| list).filter(|it| seen.insert(it.holds_for)).take(KEPT_LISTS).collect();
    }
    let mut conditions = probe.named();
    conditions.extend(best?.members.into_iter().map(|index| candidates[index].condition.clone()));
    Some(conditions)
}
