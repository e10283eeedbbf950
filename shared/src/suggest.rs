//! Suggestions for misspelt names.

/// The candidate that `word` is most likely a slip for.
pub(crate) fn closest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // No name is this long, and the distance takes quadratic time.
    let word = Some(word).filter(|word| word.len() <= 64)?.to_lowercase();
    (candidates.into_iter())
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= word.len().max(candidate.len()) / 3)
        .min()
        .map(|(_, candidate)| candidate)
}

/// A "did you mean" clause to end a message with, or an empty string.
pub(crate) fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> String {
    closest(word, candidates).map(|found| format!("; did you mean `{found}`?")).unwrap_or_default()
}
