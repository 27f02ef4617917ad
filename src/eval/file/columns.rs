//! The names that people give their columns, in English and French.

use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Question,
    Gold,
    Kind,
    Id,
    Verifiers,
    HiddenVerifiers,
    Samples,
    /// A part of the question in some data sets, which the model is not sent.
    Context,
}

#[derive(Debug, thiserror::Error)]
#[error("two columns are named `{0}`: rename or remove one")]
pub struct DuplicateColumn(&'static str);

impl Column {
    /// The column's normalised names, separated by spaces. The least ambiguous come first: beside
    /// `gold`, a column `answer` is more likely to hold some model's answer.
    fn aliases(self) -> &'static str {
        match self {
            Self::Question => {
                "question questiontext prompt problem probleme enonce query instruction consigne \
                 task tache exercice requete input entree q text texte"
            }
            Self::Gold => {
                "gold goldanswer goldlabel groundtruth expected expectedanswer expectedoutput \
                 expectedresult correctanswer referenceanswer finalanswer answerkey \
                 reponseattendue resultatattendu bonnereponse reponsecorrecte attendu \
                 answernumber answer reponse target cible ideal reference correct corrige label \
                 result resultat solution output sortie response a"
            }
            Self::Kind => "kind answerkind typedereponse",
            Self::Id => "id questionid taskid identifiant",
            Self::Verifiers => "verifier verificateur",
            Self::HiddenVerifiers => "hiddenverifier",
            Self::Samples => "sample echantillon",
            Self::Context => "choice option choix context contexte passage",
        }
    }

    /// Finds this column among normalised names. Fails if two of them match it equally well.
    pub fn position_in(self, names: &[String]) -> Result<Option<usize>, DuplicateColumn> {
        for alias in self.aliases().split(' ') {
            let Some(index) = names.iter().position(|name| is_alias(name, alias)) else {
                continue;
            };
            if names[index + 1..].iter().any(|name| is_alias(name, alias)) {
                return Err(DuplicateColumn(alias));
            }
            return Ok(Some(index));
        }
        Ok(None)
    }

    /// Whether this column is among the normalised names, once or more.
    pub fn is_in(self, names: &[String]) -> bool {
        !matches!(self.position_in(names), Ok(None))
    }
}

/// The plural matches too.
fn is_alias(name: &str, alias: &str) -> bool {
    matches!(name.strip_prefix(alias), Some("" | "s"))
}

/// Drops case, accents, spaces, punctuation and a remark in brackets: `Réponse (m)` is `reponse`.
pub fn normalise_name(name: &str) -> String {
    name.nfkd()
        .take_while(|letter| !matches!(letter, '(' | '['))
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

pub fn normalise_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names.into_iter().map(|name| normalise_name(name)).collect()
}
