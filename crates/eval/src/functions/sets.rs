//! The algebra of sets.

use std::collections::HashSet;

use firma_value::{Marks, Type, Value, unify};

use super::call::{Call, CallError, MOST_VALUES, Outcome, check_count};
use super::function::{Function, any, typed};
use super::unknowns;

pub(super) fn functions() -> Vec<Function> {
    let any_set = || Type::set(Type::Dynamic);
    let set = |name| typed(name, any_set());
    let result_type = |call: &Call| common_element(call).map(Type::set);
    vec![
        Function::new("setintersection", [set("first_set")], any_set(), |call| filter(call, true))
            .variadic(set("other_sets"))
            .inferring(result_type)
            .about("Keeps the elements that are in every set."),
        Function::new("setproduct", [], Type::Dynamic, setproduct)
            .variadic(any("sets").or_unknown().with_marks())
            .about("Lists every way to take one element from each collection."),
        Function::new("setsubtract", [set("a"), set("b")], any_set(), |call| filter(call, false))
            .inferring(result_type)
            .about("Keeps the elements of the first set that are not in the second."),
        Function::new("setunion", [set("first_set")], any_set(), setunion)
            .variadic(set("other_sets"))
            .inferring(result_type)
            .about("Gathers the elements of all the sets."),
    ]
}

fn common_element(call: &Call) -> Outcome<Type> {
    // `[]` has no element type, and must not blur that of the others.
    let tells = |(set, element): &(&Value, Type)| {
        *element != Type::Dynamic || !set.elements().is_some_and(<[_]>::is_empty)
    };
    let sets = call.args.iter().filter_map(|set| Some((set, set.ty().element()?.clone())));
    let types: Vec<_> = sets.filter(tells).map(|(_, element)| element).collect();
    if types.is_empty() {
        return Ok(Type::Dynamic);
    }
    unify(&types).ok_or_else(|| CallError::new("the sets' elements have no type in common"))
}

fn converted_sets(call: &Call, element: &Type) -> Outcome<Vec<Value>> {
    let ty = Type::set(element.clone());
    (0..call.args.len()).map(|index| call.converted(index, &ty)).collect()
}

fn setunion(call: &Call) -> Outcome {
    let element = common_element(call)?;
    let mut all = Vec::new();
    for set in converted_sets(call, &element)? {
        let Some(elements) = set.elements() else { return Ok(Value::unknown(Type::set(element))) };
        all.extend_from_slice(elements);
    }
    Ok(Value::set(element, all))
}

/// Keeps the elements of the first set that are in all the others, or in none of them.
fn filter(call: &Call, in_others: bool) -> Outcome {
    let element = common_element(call)?;
    if !call.is_wholly_known() {
        return Ok(Value::unknown(Type::set(element)));
    }
    let sets = converted_sets(call, &element)?;
    let mut sets = sets.iter().filter_map(Value::elements);
    let mut kept = sets.next().unwrap_or_default().to_vec();
    for other in sets {
        let other: HashSet<_> = other.iter().collect();
        kept.retain(|element| other.contains(element) == in_others);
    }
    Ok(Value::set(element, kept))
}

/// The type that one argument of `setproduct` contributes to each combination.
fn factor_type(call: &Call, index: usize) -> Outcome<Type> {
    match call.arg(index)?.ty() {
        Type::List(element) | Type::Set(element) => Ok(Type::clone(&element)),
        Type::Tuple(types) if types.is_empty() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            unify(&types).ok_or_else(|| CallError::at(index, "its elements have no type in common"))
        }
        _ => Err(call.wrong_type(index, "a list, set or tuple")),
    }
}

fn setproduct(call: &Call) -> Outcome {
    if call.args.len() < 2 {
        return Err(CallError::new("it takes at least 2 arguments"));
    }
    let types: Vec<_> =
        (0..call.args.len()).map(|index| factor_type(call, index)).collect::<Outcome<_>>()?;
    let combination = Type::tuple(types.iter().cloned());
    let ordered = !call.args.iter().any(|arg| matches!(arg.ty(), Type::Set(_)));
    let ty = if ordered { Type::list(combination) } else { Type::set(combination) };
    let marks = call.args.iter().fold(Marks::NONE, |marks, arg| marks | arg.marks());

    let (mut least, mut most) = (1, Some(1usize));
    for factor in call.args.iter() {
        // OpenTofu puts no bounds on a set whose unknown elements may merge.
        let may_merge = factor.is_known() && unknowns::settled_elements(factor).is_none();
        let (at_least, at_most) = if may_merge { (0, None) } else { factor.length_bounds() };
        least = least.min(at_least);
        most = most.zip(at_most).map(|(most, factor)| most.saturating_mul(factor));
    }
    let factors: Option<Vec<_>> = call.args.iter().map(unknowns::settled_elements).collect();
    let (Some(factors), Some(count)) = (factors, most) else {
        let bounds = most.filter(|&most| most <= MOST_VALUES).map_or((0, None), |_| (least, most));
        return Ok(unknowns::collection(ty, bounds).marked(marks));
    };
    check_count(count.saturating_mul(factors.len()))?;

    let mut combinations = vec![Vec::new(); count];
    let mut run = count;
    for (index, (factor, ty)) in factors.iter().zip(&types).enumerate().filter(|_| count > 0) {
        let factor: Result<Vec<_>, _> = factor.iter().map(|element| element.convert(ty)).collect();
        let factor = factor.map_err(|error| call.because(index, "an element differs", error))?;
        run /= factor.len();
        for (rows, element) in combinations.chunks_mut(run).zip(factor.iter().cycle()) {
            rows.iter_mut().for_each(|row| row.push(element.clone()));
        }
    }
    // Factors that unify only to "any type" can leave combinations of different types.
    let product = Value::tuple(combinations.into_iter().map(Value::tuple).collect()).convert(&ty);
    Ok(product.map_err(|error| call.because(0, "the elements differ", error))?.marked(marks))
}
