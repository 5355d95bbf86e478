//! Finds the conditions of a fault by experiment.
//!
//! It runs probes around the failing step, and fits conditions that part those that fail from those that do not. Then it
//! draws new probes inside the conditions. If too few of them fail, it fits again with what they have shown. Last it drops
//! each condition outside which the probes fail too, since that one only fitted by chance.

mod fit;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::quantity::Operand;
use crate::{Condition, Kernel, Model, Moment, Probe, ProbeEnding};

/// Before the first fit: probes near one that fails, and probes that owe it nothing.
const FIRST_NEIGHBOURS: usize = 40;
const FIRST_STRANGERS: usize = 20;
/// Before each later fit.
const MORE_NEIGHBOURS: usize = 12;
/// The probes inside a list of conditions by which it is judged, and how many of them may run with no fault.
const JUDGES: usize = 16;
const MAY_PASS: usize = 3;
/// The probes just outside one condition by which that is judged, and how many draws may be spent on finding them.
const OUTSIDERS: usize = 6;
const OUTSIDER_DRAWS: usize = 24;
const FITS_FOR_A_LIST: usize = 5;
const MOST_LISTS: usize = 3;

struct Sample {
    probe: Probe,
    /// Of a composed model, what the operator of interest gets.
    kernel: Option<Kernel>,
    ending: ProbeEnding,
}

impl Sample {
    /// The inputs that conditions speak of. A composed model has none if its operator of interest is not reached.
    fn operands(&self) -> Vec<Operand<'_>> {
        match self.probe.model() {
            Model::Composed(_) => self.kernel.iter().flat_map(Kernel::operands).collect(),
            _ => self.probe.operands().collect(),
        }
    }

    fn holds(&self, condition: &Condition) -> bool {
        let of_kernel = self.kernel.as_ref().and_then(|kernel| condition.holds_for(kernel));
        of_kernel.unwrap_or_else(|| self.probe.ask(|moment| moment.holds(condition)))
    }
}

struct Learner<F> {
    run: F,
    runs_left: usize,
    rng: SmallRng,
    /// The probes that reached their step. The first is the one that was given.
    samples: Vec<Sample>,
}

/// Lists of conditions that cover the fault of this step, and inside each of which most probes fail.
///
/// `run` is called at most `budget` times. There is no list if the fault needs more than a [`Probe`] does, if it comes
/// in a plain use of a model that is no variant, or if nothing that was tried is narrow enough.
pub fn learn<E>(
    moment: &Moment,
    budget: usize,
    run: impl FnMut(&Probe) -> Result<ProbeEnding, E>,
) -> Result<Vec<Vec<Condition>>, E> {
    let Some(given) = Probe::like(moment) else { return Ok(Vec::new()) };
    let runs_left = budget.min(fit::MOST_SAMPLES);
    let mut learner = Learner { run, runs_left, rng: SmallRng::seed_from_u64(0), samples: Vec::new() };
    if learner.try_out(given.clone())? != ProbeEnding::SameFault {
        return Ok(Vec::new());
    }
    // A small budget must leave runs with which to judge.
    let scaled = |count: usize| count.min(count * budget / 160);
    learner.try_neighbours(scaled(FIRST_NEIGHBOURS))?;
    for _ in 0..scaled(FIRST_STRANGERS) {
        let changes = learner.rng.random_range(1..=3);
        let stranger = given.stranger(&mut learner.rng).varied(changes, &mut learner.rng);
        learner.try_out(stranger)?;
    }

    let mut lists: Vec<Vec<Condition>> = Vec::new();
    while lists.len() < MOST_LISTS {
        let is_wanted = |sample: &Sample| {
            sample.ending == ProbeEnding::SameFault && !lists.iter().any(|conditions| sample.probe.meets(conditions))
        };
        // One stray probe is not worth a list.
        let wanted: Vec<usize> = (0..learner.samples.len()).filter(|&it| is_wanted(&learner.samples[it])).collect();
        if !lists.is_empty() && wanted.len() < 2 {
            break;
        }
        let Some(conditions) = learner.list_for(wanted[0], is_wanted)? else { break };
        lists.push(conditions);
    }
    Ok(lists)
}

impl<E, F: FnMut(&Probe) -> Result<ProbeEnding, E>> Learner<F> {
    fn try_out(&mut self, probe: Probe) -> Result<ProbeEnding, E> {
        let Some(runs_left) = self.runs_left.checked_sub(1) else { return Ok(ProbeEnding::NotReached) };
        self.runs_left = runs_left;
        let ending = (self.run)(&probe)?;
        if ending != ProbeEnding::NotReached {
            self.samples.push(Sample { kernel: probe.kernel(), probe, ending });
        }
        Ok(ending)
    }

    /// Each differs a little from a probe that has the fault. Those that have it too show how far it extends.
    fn try_neighbours(&mut self, count: usize) -> Result<(), E> {
        for _ in 0..count {
            let failing: Vec<&Sample> = self.samples.iter().filter(|it| it.ending == ProbeEnding::SameFault).collect();
            let chosen = if self.rng.random() { 0 } else { self.rng.random_range(0..failing.len()) };
            let changes = self.rng.random_range(1..=2);
            let neighbour = failing[chosen].probe.varied(changes, &mut self.rng);
            self.try_out(neighbour)?;
        }
        Ok(())
    }

    /// Conditions that hold for this sample, and for as many of the wanted ones as they can.
    fn list_for(&mut self, sample: usize, is_wanted: impl Fn(&Sample) -> bool) -> Result<Option<Vec<Condition>>, E> {
        for attempt in 0..FITS_FOR_A_LIST {
            // Each time, a probe that would be skipped for nothing counts for more.
            let Some(conditions) = fit::fit(&self.samples, sample, &is_wanted, 2.0 + attempt as f64) else { break };
            if self.is_narrow(sample, &conditions)? {
                return self.without_needless(sample, conditions).map(Some);
            }
            self.try_neighbours(MORE_NEIGHBOURS)?;
        }
        Ok(None)
    }

    fn without_needless(&mut self, sample: usize, mut conditions: Vec<Condition>) -> Result<Vec<Condition>, E> {
        let probe = self.samples[sample].probe.clone();
        for place in (probe.named().len()..conditions.len()).rev() {
            let mut wider = conditions.clone();
            wider.remove(place);
            let spares_plain_use = probe.model().is_variant() || wider.iter().any(fit::needs_the_unusual);
            if spares_plain_use && self.fails_between(&probe, &conditions, &wider)? {
                conditions = wider;
            }
        }
        Ok(conditions)
    }

    /// Whether the probes that only the wider list covers fail too, or are so rare that none is found.
    fn fails_between(&mut self, probe: &Probe, narrower: &[Condition], wider: &[Condition]) -> Result<bool, E> {
        let (mut failed, mut passed) = (0, 0);
        for _ in 0..OUTSIDER_DRAWS {
            if self.runs_left == 0 {
                return Ok(false);
            }
            let Some(outsider) = probe.draw_inside(wider, &mut self.rng) else { return Ok(false) };
            if outsider.meets(narrower) {
                continue;
            }
            match self.try_out(outsider)? {
                ProbeEnding::NotReached => {}
                ProbeEnding::NoFault => passed += 1,
                ProbeEnding::SameFault | ProbeEnding::OtherFault => failed += 1,
            }
            if passed > 1 || failed + passed == OUTSIDERS {
                break;
            }
        }
        Ok(passed == 0 || (passed == 1 && failed >= OUTSIDERS / 2))
    }

    fn is_narrow(&mut self, sample: usize, conditions: &[Condition]) -> Result<bool, E> {
        let (mut failed, mut passed) = (0, 0);
        for _ in 0..JUDGES * 4 {
            if passed > MAY_PASS || failed + passed == JUDGES || self.runs_left == 0 {
                break;
            }
            let Some(probe) = self.samples[sample].probe.draw_inside(conditions, &mut self.rng) else { break };
            match self.try_out(probe)? {
                ProbeEnding::NotReached => {}
                ProbeEnding::NoFault => passed += 1,
                ProbeEnding::SameFault | ProbeEnding::OtherFault => failed += 1,
            }
        }
        // Where few probes reach their step, fewer have to do, in the same proportion.
        Ok(failed >= JUDGES / 4 && passed * JUDGES <= MAY_PASS * (failed + passed))
    }
}

/// The faults here are planted: a list of conditions says which probes fail, and no library runs.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::Quantity::{Number, ProductOfValues, Rank};
    use crate::Relation::{AtMost, NoMultipleOf};
    use crate::StepKind;

    fn on_form(form: &str, kind: StepKind, condition: Condition) -> Vec<Condition> {
        vec![Condition::Model(form.into()), Condition::Step(vec![kind]), condition]
    }

    fn learn_of(fault: &[Condition], seed: u64) -> Vec<Vec<Condition>> {
        let ending = |probe: &Probe| if probe.meets(fault) { ProbeEnding::SameFault } else { ProbeEnding::NoFault };
        let failing = Probe::inside(fault, seed).unwrap();
        let lists = failing.ask(|moment| learn(moment, 300, |probe| Ok::<_, ()>(ending(probe)))).unwrap();
        assert!(lists.iter().any(|list| failing.meets(list)), "{lists:?}");
        lists
    }

    /// Of 20 probes for which `conditions` hold, how many the lists cover.
    fn covered(lists: &[Vec<Condition>], conditions: &[Condition]) -> usize {
        let probes = (100..120).map(|seed| Probe::inside(conditions, seed).unwrap());
        probes.filter(|probe| lists.iter().any(|list| probe.meets(list))).count()
    }

    #[test]
    fn a_fault_of_low_ranks_leaves_the_next_rank_alone() {
        let rank = |relation, rank| {
            on_form("BATCH_MATMUL", StepKind::Allocate, Condition::Compare(Rank(1), relation, Number(rank)))
        };
        let lists = learn_of(&rank(AtMost, 1), 0);
        assert_eq!(covered(&lists, &rank(crate::Relation::Equals, 2)), 0, "{lists:?}");
        assert!(covered(&lists, &rank(AtMost, 1)) >= 15, "{lists:?}");
    }

    #[test]
    fn a_fault_of_odd_counts_leaves_even_counts_alone() {
        let with = |condition| on_form("RANDOM_UNIFORM", StepKind::Invoke, condition);
        let lists = learn_of(&with(Condition::Compare(ProductOfValues(0), NoMultipleOf, Number(2))), 0);
        let even = with(Condition::Compare(ProductOfValues(0), crate::Relation::Equals, Number(8)));
        assert_eq!(covered(&lists, &even), 0, "{lists:?}");
    }

    #[test]
    fn a_fault_of_every_use_gives_no_list_that_covers_the_plain_one() {
        let failing = Probe::inside(&on_form("ADD", StepKind::Invoke, Condition::Unusual), 0).unwrap();
        let lists = failing.ask(|moment| learn(moment, 100, |_| Ok::<_, ()>(ProbeEnding::SameFault))).unwrap();
        assert!(lists.iter().all(|list| !failing.made_plain().meets(list)), "{lists:?}");
    }
}
