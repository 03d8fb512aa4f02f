//! The second stage: whether ptxas turns the frame into chains of compares and moves.

use ir::{Op, Scalar, Space, Value, VariableId};
use opt::Sums;
use opt::thresholds::{self, MERGED_ADDRESSES, is_near};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Refusal;
use super::frame::Library;
use super::nvvm::Resident;
use super::registers::live_words;
use super::survey::{Obstacle, ObstacleKind, Survey};
use super::trace::carrier;

/// It takes the whole frame or none of it.
pub(super) struct Decision {
    /// None if the frame is promoted. With the variable to blame, if there is one.
    refusal: Option<(Refusal, Option<VariableId>)>,
    pub is_close: bool,
    /// The variables of the frame that go to registers, each with its words.
    pub promoted: Vec<(VariableId, u64)>,
}

impl Decision {
    pub fn keeps_frame(&self) -> bool {
        self.refusal.is_some()
    }

    pub fn refusal(&self, survey: &Survey, resident: &Resident) -> Option<Refusal> {
        let (refusal, culprit) = self.refusal?;
        Some(match (own_refusal(survey, resident), culprit) {
            (Some(own), _) => own,
            (None, Some(_)) => Refusal::Neighbour(culprit),
            (None, None) => refusal,
        })
    }
}

pub(super) fn decide(survey: &Survey, residents: &[&Resident], library: &Library) -> Decision {
    let firm = |refusal, culprit| Decision {
        refusal: Some((refusal, culprit)),
        is_close: false,
        promoted: Vec::new(),
    };
    if let Some((refusal, culprit)) =
        residents.iter().find_map(|one| Some((own_refusal(survey, one)?, one.variable)))
    {
        return firm(refusal, Some(culprit));
    }
    if residents.is_empty() && library.float_reduction.is_none() {
        return Decision { refusal: None, is_close: false, promoted: Vec::new() };
    }
    if survey.calls_the_runtime || !library.callees.is_empty() {
        return firm(Refusal::Neighbour(None), None);
    }
    let mut sizes = Vec::new();
    let mut cost = 0u64;
    for resident in residents {
        let elements = survey.program().type_of(resident.variable).size.unwrap_or(0).div_ceil(4);
        // What a parameter holds is an operand in the constant bank, and takes no register.
        let usage = survey.locals.get(&resident.variable);
        if usage.is_none_or(|usage| usage.is_written || !usage.is_copy_of_parameter) {
            sizes.push((resident.variable, elements));
        }
        cost = cost.saturating_add(selects(survey, &resident.obstacles, elements));
    }
    if library.keeps_float_reduction {
        return firm(Refusal::Neighbour(None), None);
    }
    let reduction = library.float_reduction.map_or(0, |part| part.bytes / 4);
    let live = live_words(survey, &[]);
    let with_frame = if sizes.is_empty() { live } else { live_words(survey, &sizes) };
    let added = (u64::from(with_frame) + reduction).saturating_sub(live.into());
    let allowance = thresholds::promotion_allowance(survey.weight);
    let room = thresholds::promotion_room(survey.subject.target.arch, live, survey.weight);
    let refusal = match (cost > allowance, added > room) {
        (true, _) => Some((Refusal::TooCostly, None)),
        (_, true) => Some((Refusal::TooFewRegisters, None)),
        _ => None,
    };
    let is_firm = cost > allowance + allowance / 2 || added > (2 * room).max(thresholds::LARGEST_PROMOTED);
    let is_close = !is_firm && (refusal.is_some() || is_near(cost, allowance) || 2 * added > room);
    Decision { refusal, is_close, promoted: if refusal.is_none() { sizes } else { Vec::new() } }
}

/// The weighted compares and moves that stand for the run-time accesses to a variable. NVVM makes one
/// vector access of aligned neighbours, which then chooses among whole vectors.
fn selects(survey: &Survey, obstacles: &[Obstacle], elements: u64) -> u64 {
    let function = survey.function;
    let mut sums = Sums::default();
    let mut total = 0u64;
    // For each vector that the accesses of one block may make, the words that they cover.
    let mut vectors: FxHashMap<_, (u32, u64)> = FxHashMap::default();
    for obstacle in obstacles {
        let ObstacleKind::Offset { address, count, .. } = obstacle.kind else { continue };
        if survey.ancestors(obstacle.inst).any(|outer| survey.is_equality_loop(outer)) {
            // NVVM unrolls the loop after it has rewritten the subscript, so each trip has its own access.
            total = total.saturating_add(obstacle.weight.saturating_mul(elements).saturating_mul(elements));
            continue;
        }
        let sum = sums.of(function, address);
        let steps = sums.terms(sum).iter().filter(|(term, _)| function[*term].ty != Scalar::Ptr);
        let zeros = steps.fold(elements as i64 * 4, |all, (_, step)| all | step).trailing_zeros();
        let width = 1 << (zeros.clamp(2, 4) - 2);
        if width == 1 {
            let weight =
                if elements.is_multiple_of(4) { vectorised(survey, obstacle) } else { obstacle.weight };
            total = total.saturating_add(weight.saturating_mul(elements));
            continue;
        }
        let is_load = matches!(function[obstacle.inst].op, Op::Load { .. });
        let block = survey.parents[opt::index(obstacle.inst)];
        let vector = (block, is_load, sum.base, sum.offset.div_euclid(4 * i64::from(width)), width);
        let (words, weight) = vectors.entry(vector).or_default();
        *words |= ((1 << count.min(width)) - 1) << (sum.offset / 4).rem_euclid(width.into());
        *weight = obstacle.weight;
    }
    let of_vector = |((.., width), (words, weight)): ((_, _, _, _, u32), (u32, u64))| {
        let choices = if words.count_ones() >= width {
            elements / u64::from(width)
        } else {
            elements * u64::from(words.count_ones())
        };
        weight.saturating_mul(choices)
    };
    vectors.into_iter().map(of_vector).fold(total, u64::saturating_add)
}

/// The weight of an access to an aligned array. Four copies of `a[i]` are one vector access.
fn vectorised(survey: &Survey, obstacle: &Obstacle) -> u64 {
    let function = survey.function;
    let ObstacleKind::Offset { address, count: 1, .. } = obstacle.kind else { return obstacle.weight };
    let Op::Element { index, stride: 4, .. } = function[address].op else { return obstacle.weight };
    let head = carrier(survey, index).filter(|&head| survey.parents[opt::index(obstacle.inst)] == Some(head));
    match head.map_or(1, |head| survey.copies(head)) {
        copies @ 4.. => obstacle.weight / copies * (copies / 4 + copies % 4),
        _ => obstacle.weight,
    }
}

/// What rules a variable out, whatever else is in the frame.
fn own_refusal(survey: &Survey, resident: &Resident) -> Option<Refusal> {
    if resident.is_passed_out_of_line {
        return Some(Refusal::Escapes);
    }
    let bytes = survey.program().type_of(resident.variable).size.unwrap_or(0);
    let of_accesses = resident.obstacles.iter().find_map(|obstacle| match obstacle.kind {
        ObstacleKind::Offset { address, .. }
            if survey.origins.space(survey.program(), address) != Some(Space::Local) =>
        {
            Some(Refusal::Escapes)
        }
        ObstacleKind::Offset { address, size: 4, .. } if choices(survey, address) > MERGED_ADDRESSES => {
            Some(Refusal::TooCostly)
        }
        ObstacleKind::Offset { size: 4, .. } | ObstacleKind::Opaque => None,
        ObstacleKind::Offset { size: 2, .. } if bytes % 4 == 2 && bytes <= 22 => None,
        ObstacleKind::Offset { size, .. } => Some(Refusal::ElementSize(size)),
        ObstacleKind::Length(_) => Some(Refusal::ElementSize(1)),
        _ => Some(Refusal::Escapes),
    });
    let lacks_fixed_access =
        survey.locals.get(&resident.variable).is_some_and(|usage| !usage.has_fixed_access);
    let addresses = resident.obstacles.iter().filter_map(|obstacle| match obstacle.kind {
        ObstacleKind::Offset { address, .. } => Some(address),
        _ => None,
    });
    (of_accesses.or_else(|| survey.callee_with(resident.variable).map(Refusal::NotInlined)))
        .or(lacks_fixed_access.then_some(Refusal::NoFixedAccess))
        .or_else(|| survey.depends_on_slow_path(addresses).then_some(Refusal::AfterSlowPath))
}

/// The constants that a subscript is merged from, as at the exits of an unrolled search. NVVM merges
/// the addresses instead, and ptxas follows only a few.
fn choices(survey: &Survey, mut address: Value) -> usize {
    let function = survey.function;
    while let Op::Element { base, index, .. } = function[address].op {
        if let Op::Get(register) = function[index].op {
            let constants = survey.sets[opt::index(register)].iter().map(|&set| match function[set].op {
                Op::Set(_, value) => function.constant(value),
                _ => None,
            });
            return constants.collect::<Option<FxHashSet<u64>>>().map_or(0, |constants| constants.len());
        }
        address = base;
    }
    0
}
