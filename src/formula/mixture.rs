//! Takes apart the mixtures in a log density: `logsumexp(u, v)` and `log(a*exp(u) + b*exp(v))`.

use super::compile::has_exponential;
use super::parse::{Expr, Operator};

/// The tree once for each term of its longest mixture, up to `most`, with every mixture cut down to one term.
pub(super) fn components(tree: &Expr, most: usize) -> Vec<Expr> {
    let mut longest = 0;
    let first = keep_term(tree, 0, false, &mut longest);
    let later = (1..longest.min(most)).map(|index| keep_term(tree, index, false, &mut 0));
    (longest > 0).then_some(first).into_iter().chain(later).collect()
}

/// Raises `longest` to the number of terms of each mixture that it meets.
fn keep_term(tree: &Expr, index: usize, in_log: bool, longest: &mut usize) -> Expr {
    let terms: Vec<&Expr> = match tree {
        Expr::Call("logsumexp", _, arguments) => arguments.iter().collect(),
        Expr::Arithmetic(first, rest) if in_log && rest.iter().all(|(operator, _)| *operator == Operator::Add) => {
            [&**first].into_iter().chain(rest.iter().map(|(_, term)| term)).collect()
        }
        _ => Vec::new(),
    };
    if terms.len() > 1 && (!in_log || has_exponential(tree)) {
        *longest = terms.len().max(*longest);
        return keep_term(terms[index % terms.len()], index, in_log, longest);
    }
    let mut within = |tree, in_log| keep_term(tree, index, in_log, longest);
    match tree {
        Expr::Arithmetic(first, rest) => Expr::Arithmetic(
            Box::new(within(first, in_log)),
            rest.iter().map(|(operator, operand)| (*operator, within(operand, in_log))).collect(),
        ),
        Expr::Call(name @ ("log" | "ln" | "if"), function, arguments) => {
            let in_log = in_log || *name != "if";
            Expr::Call(name, *function, arguments.iter().map(|argument| within(argument, in_log)).collect())
        }
        _ => tree.clone(),
    }
}
