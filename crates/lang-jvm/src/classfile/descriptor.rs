//! Descriptors and generic signatures (JVMS 4.3 and 4.7.9.1), the JVM's spelling of types.
//!
//! `I` is an `int`, `La/B;` is the class `a.B`, `[I` is an array, and `(IJ)V` is a method that takes an `int` and a
//! `long` and returns nothing.

/// What may stand before the `L` of a class: brackets, wildcards, the mark of a thrown type, and primitive types.
const BEFORE_A_CLASS: &str = "()[+-*^BCDFIJSZV";

/// The classes named in a descriptor or a generic signature. A type variable may add a name that is no class.
pub fn classes_in(signature: &str) -> Vec<String> {
    let class_of_piece = |piece: &str| {
        let name = piece.trim_start_matches(|letter| BEFORE_A_CLASS.contains(letter)).strip_prefix('L')?;
        Some(name.replace('/', "."))
    };
    signature.split([';', '<', '>', ':']).filter_map(class_of_piece).collect()
}

/// The type of a field, or of what a method returns.
pub fn result_of(descriptor: &str) -> &str {
    descriptor.rsplit_once(')').map_or(descriptor, |(_, result)| result)
}

/// The name in a method's key, which goes on with the descriptor.
pub fn name_in_key(key: &str) -> &str {
    key.split_once('(').map_or(key, |(name, _)| name)
}

pub(super) fn is_reference(descriptor: &str) -> bool {
    descriptor.starts_with(['L', '['])
}

/// How many slots a value of this type takes, on the operand stack or among the local variables.
pub(super) fn slots(descriptor: &str) -> usize {
    match descriptor {
        "V" => 0,
        "J" | "D" => 2,
        _ => 1,
    }
}

/// How many slots the parameters of a method take, without its receiver.
pub(super) fn parameter_slots(descriptor: &str) -> usize {
    let after_bracket = descriptor.trim_start_matches('(');
    let mut parameters = after_bracket.split_once(')').map_or(after_bracket, |(parameters, _)| parameters);
    let mut count = 0;
    while let Some(length) = length_of_first_type(parameters) {
        count += slots(&parameters[..length]);
        parameters = &parameters[length..];
    }
    count
}

/// The length in bytes of the first descriptor in a run of them. Only that of a class goes on after its letter.
fn length_of_first_type(types: &str) -> Option<usize> {
    let (dimensions, letter) = types.char_indices().find(|&(_, letter)| letter != '[')?;
    if letter == 'L' {
        Some(types.find(';').map_or(types.len(), |semicolon| semicolon + 1))
    } else {
        Some(dimensions + letter.len_utf8())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_classes_of_a_generic_signature() {
        let signature = "<T:La/Bound;>(I[La/List<+La/Item;>;TT;)La/Map<TT;[[La/Long;>;^La/Thrown;";
        assert_eq!(classes_in(signature), ["a.Bound", "a.List", "a.Item", "a.Map", "a.Long", "a.Thrown"]);
    }

    #[test]
    fn counts_the_slots_of_parameters() {
        assert_eq!(parameter_slots("([[JLa/List;D[La/L;Z)La/B;"), 6);
        assert_eq!(parameter_slots("()J"), 0);
    }
}
