use firma_value::{Bound, Number, Refinements, Type, Value, json, msgpack, unify};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn arbitrary_number() -> impl Strategy<Value = Number> {
    prop_oneof![
        any::<i64>().prop_map(Number::from),
        (-1e9..1e9).prop_map(|double| Number::from_f64(double).unwrap()),
        (any::<i128>(), -40..40)
            .prop_map(
                |(mantissa, exponent)| Number::parse(&format!("{mantissa}e{exponent}")).unwrap()
            ),
    ]
}

fn arbitrary_unknown() -> impl Strategy<Value = Value> {
    let types = [Type::Dynamic, Type::String, Type::Number, Type::set(Type::Bool)];
    (prop::sample::select(types.to_vec()), any::<bool>(), 0..3usize, arbitrary_number()).prop_map(
        |(ty, not_null, min_length, number)| {
            let (prefix, lower) = (Some("p".into()), Some(Bound { number, inclusive: not_null }));
            Value::refined(
                ty,
                Refinements { not_null, prefix, lower, min_length, ..Default::default() },
            )
        },
    )
}

fn arbitrary_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::null(Type::Dynamic)),
        Just(Value::null(Type::String)),
        any::<bool>().prop_map(Value::bool),
        arbitrary_number().prop_map(Value::number),
        vec(any::<char>(), 0..4).prop_map(|text| Value::string(String::from_iter(text))),
        arbitrary_unknown(),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        let key = prop::sample::select(vec!["a", "b", "\"é"]);
        let structure = prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::tuple),
            btree_map(key, inner, 0..3).prop_map(Value::object),
        ];
        let kinds = [
            Type::Dynamic,
            Type::list(Type::Dynamic),
            Type::set(Type::Dynamic),
            Type::map(Type::Dynamic),
        ];
        (structure, prop::sample::select(kinds.to_vec()))
            .prop_map(|(value, kind)| value.convert(&kind).unwrap_or(value))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn values_round_trip_through_json_and_msgpack(value in arbitrary_value()) {
        let known = value.unknown_as_null();
        for ty in [Type::Dynamic, value.ty()] {
            let encoded = msgpack::encode(&value, &ty).unwrap();
            prop_assert_eq!(&msgpack::decode(&encoded, &ty).unwrap(), &value);
            prop_assert!(msgpack::decode(&encoded[..encoded.len() - 1], &ty).is_err());
            prop_assert_eq!(&json::decode(&json::encode(&known, &ty).unwrap(), &ty).unwrap(), &known);
        }
    }

    #[test]
    fn conversion_conforms_to_the_target_and_is_idempotent(value in arbitrary_value(), other in arbitrary_value()) {
        let target = other.ty();
        if let Ok(converted) = value.convert(&target) {
            prop_assert!(converted.ty().conforms_to(&target));
            prop_assert_eq!(converted.convert(&target), Ok(converted.clone()));
        }
    }

    #[test]
    fn types_are_convertible_to_their_unified_type(a in arbitrary_value(), b in arbitrary_value()) {
        let types = [a.ty(), b.ty()];
        if let Some(unified) = unify(&types) {
            prop_assert!(types.iter().all(|ty| ty.is_convertible_to(&unified)));
        }
        prop_assert_eq!(unify(&[a.ty(), a.ty()]), Some(a.ty()));
    }

    #[test]
    fn set_equality_is_independent_of_insertion_order(mut numbers in vec(arbitrary_number(), 0..8)) {
        let build_set = |numbers: &[Number]| {
            let wrap = |number: &Number| Value::tuple(vec![Value::number(number.clone())]);
            Value::set(Type::tuple([Type::Number]), numbers.iter().chain(numbers).map(wrap).collect())
        };
        let first = build_set(&numbers);
        numbers.reverse();
        prop_assert_eq!(first.length_bounds().0, numbers.len());
        prop_assert_eq!(first, build_set(&numbers));
    }

    #[test]
    fn double_precision_arithmetic_matches_f64(a in -1e12..1e12f64, b in prop::num::f64::NORMAL) {
        let [x, y] = [a, b].map(|double| Number::from_f64(double).unwrap());
        prop_assert_eq!(Number::parse(&y.to_string()).unwrap().to_f64(), b);
        prop_assert_eq!(x.add(&y).unwrap().to_f64(), a + b);
        prop_assert_eq!(x.multiply(&y).unwrap().to_f64(), a * b);
        prop_assert!(!(a / b).is_normal() || x.divide(&y).unwrap().to_f64() == a / b);
    }
}
