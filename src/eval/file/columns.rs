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
    /// The system message.
    System,
    /// What to do, beside the question itself.
    Instruction,
    /// A passage that the question is about.
    Context,
    /// The options of a multiple-choice question, all in one cell.
    Options,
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
                 task tache exercice requete input entree q text texte message conversation stem"
            }
            Self::Gold => {
                "gold goldanswer goldlabel groundtruth expected expectedanswer expectedoutput \
                 expectedresult correctanswer referenceanswer finalanswer answerkey \
                 reponseattendue resultatattendu bonnereponse reponsecorrecte attendu \
                 answernumber answer reponse target cible ideal reference correct corrige label \
                 result resultat solution output sortie response a acceptedanswer acceptableanswer \
                 reponsesacceptee bonnesreponse reponsescorrecte reponsesattendue correctoption \
                 correctchoice answerindex answeridx"
            }
            Self::Kind => "kind answerkind typedereponse",
            Self::Id => "id questionid taskid identifiant",
            Self::Verifiers => "verifier verificateur",
            Self::HiddenVerifiers => "hiddenverifier",
            Self::Samples => "sample echantillon",
            Self::System => "systemprompt systemmessage system",
            Self::Instruction => "instruction consigne",
            Self::Context => {
                "context contexte ctx background scenario passage paragraph paragraphe article \
                 document story extrait excerpt body premise enonce problem probleme text texte \
                 input entree"
            }
            Self::Options => {
                "choice option choix answerchoice answeroption possibleanswer reponsespossible \
                 proposition alternative ending"
            }
        }
    }

    /// Finds this column among normalised names. Fails if two of them match it equally well.
    pub fn position_in(self, names: &[impl AsRef<str>]) -> Result<Option<usize>, DuplicateColumn> {
        for alias in self.aliases().split(' ') {
            let Some(index) = names.iter().position(|name| is_alias(name.as_ref(), alias)) else {
                continue;
            };
            if names[index + 1..]
                .iter()
                .any(|name| is_alias(name.as_ref(), alias))
            {
                return Err(DuplicateColumn(alias));
            }
            return Ok(Some(index));
        }
        Ok(None)
    }

    /// The place of a normalised name among this column's names, if it is one of them.
    pub fn rank_of(self, name: &str) -> Option<usize> {
        self.aliases()
            .split(' ')
            .position(|alias| is_alias(name, alias))
    }

    pub fn is_named(self, name: &str) -> bool {
        self.rank_of(name).is_some()
    }

    /// Whether this column is among the normalised names, once or more.
    pub fn is_in(self, names: &[String]) -> bool {
        !matches!(self.position_in(names), Ok(None))
    }
}

/// Finds a name that the user typed: spelt exactly so, or else the only one that is spelt alike.
pub fn position_of_name(names: &[impl AsRef<str>], wanted: &str) -> Option<usize> {
    if let Some(position) = names.iter().position(|name| name.as_ref() == wanted) {
        return Some(position);
    }
    let wanted = normalise_name(wanted);
    let mut alike = (0..names.len()).filter(|at| normalise_name(names[*at].as_ref()) == wanted);
    let first = alike.next()?;
    (!wanted.is_empty() && alike.next().is_none()).then_some(first)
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
