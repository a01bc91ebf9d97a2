//! Adding, removing and locating the marks of a value.

use crate::{Marks, Path, Step, Value};

impl Value {
    /// The top-level marks of the value. See also [`Value::deep_marks`].
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// Returns the value with `marks` added.
    pub fn marked(&self, marks: Marks) -> Value {
        Value { repr: self.repr.clone(), marks: self.marks | marks }
    }

    /// Returns the value without its top-level marks. Nested values keep their marks.
    pub fn unmarked(&self) -> Value {
        Value::new(self.repr.clone())
    }

    /// Returns the value with all marks removed recursively.
    pub fn unmarked_deep(&self) -> Value {
        self.without_marks(self.deep_marks())
    }

    /// Returns the value with `marks` removed recursively. Other marks are preserved.
    pub fn without_marks(&self, marks: Marks) -> Value {
        let value = Value { repr: self.repr.clone(), marks: self.marks.without(marks) };
        if (value.deep_marks() & marks).is_empty() {
            return value;
        }
        value.map_children(|_, child| child.without_marks(marks))
    }

    /// Returns the path of each nested value that directly has any of `marks`, in pre-order.
    pub fn marked_paths(&self, marks: Marks) -> Vec<Path> {
        let mut paths = Vec::new();
        self.walk(&mut |path, value| {
            if !(value.marks & marks).is_empty() {
                paths.push(path.clone());
            }
            !(value.unmarked().deep_marks() & marks).is_empty()
        });
        paths
    }

    /// Appends to `strings` every key, string and number inside a marked value.
    pub fn collect_marked_strings(&self, strings: &mut Vec<String>) {
        self.walk(&mut |_, value| {
            if !value.marks.is_empty() {
                value.walk(&mut |_, nested| {
                    let keys = nested.entries().into_iter().flatten().map(|(key, _)| &**key);
                    strings.extend(keys.chain(nested.as_str()).map(String::from));
                    strings.extend(nested.as_number().map(ToString::to_string));
                    true
                });
            }
            value.marks.is_empty() && !value.deep_marks().is_empty()
        });
    }

    /// Returns the value with `marks` added at each of `paths`. A path into a set marks the set,
    /// and a path that does not exist is ignored. Attribute and key steps are interchangeable.
    pub fn marked_at(&self, paths: &[Path], marks: Marks) -> Value {
        if paths.is_empty() {
            return self.clone();
        }
        apply_marks(self, paths.iter().map(Path::steps).collect(), marks)
    }
}

impl Path {
    /// Truncates the path at the first value that is marked in any of `objects`, because the marks
    /// of a value also apply to its keys.
    pub fn truncate_at_marks(&self, objects: &[&Value]) -> Path {
        let is_marked = |length: &usize| {
            let mut values = objects.iter().filter_map(|object| object.at(&self[..*length]));
            values.any(|nested| !nested.marks.is_empty())
        };
        self[..(1..self.len()).find(is_marked).unwrap_or(self.len())].to_vec().into()
    }
}

fn apply_marks(value: &Value, paths: Vec<&[Step]>, marks: Marks) -> Value {
    let is_set = matches!(value.kind(), crate::Kind::Set(_));
    let marks_self = paths.iter().any(|steps| is_set || steps.is_empty());
    let value = if marks_self { value.marked(marks) } else { value.clone() };
    let mut child_paths: Vec<_> = (paths.iter().filter_map(|steps| steps.split_first()))
        .map(|(step, rest)| (step.as_key(), rest))
        .collect();
    if is_set || child_paths.is_empty() {
        return value;
    }
    child_paths.sort_by(|a, b| a.0.cmp(&b.0));
    value.map_children(|step, child| {
        let step = step.as_key();
        let start = child_paths.partition_point(|(other, _)| *other < step);
        let matching_paths = child_paths.iter().skip(start).take_while(|(other, _)| *other == step);
        apply_marks(child, matching_paths.map(|(_, rest)| *rest).collect(), marks)
    })
}
