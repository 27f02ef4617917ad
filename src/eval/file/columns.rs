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
    /// Part of the question in some data sets, which the model would not be sent.
    Context,
}

impl Column {
    /// Folded, and the least ambiguous first: beside `gold`, an `answer` is more likely some model's.
    fn names(self) -> &'static str {
        match self {
            Self::Question => {
                "question questiontext prompt problem probleme enonce query instruction consigne task tache exercice \
                 requete input entree q text texte"
            }
            Self::Gold => {
                "gold goldanswer goldlabel groundtruth expected expectedanswer expectedoutput expectedresult \
                 correctanswer referenceanswer finalanswer answerkey reponseattendue resultatattendu bonnereponse \
                 reponsecorrecte attendu answernumber answer reponse target cible ideal reference correct corrige \
                 label result resultat solution output sortie response a"
            }
            Self::Kind => "kind answerkind typedereponse",
            Self::Id => "id questionid taskid identifiant",
            Self::Verifiers => "verifier verificateur",
            Self::HiddenVerifiers => "hiddenverifier",
            Self::Samples => "sample echantillon",
            Self::Context => "choice option choix context contexte passage",
        }
    }

    /// Where this column is among `folded` names. Fails when two have the very name that it goes by.
    pub fn among(self, folded: &[String]) -> Result<Option<usize>, String> {
        for name in self.names().split(' ') {
            let is_named =
                |index: &usize| matches!(folded[*index].strip_prefix(name), Some("" | "s"));
            let mut found = (0..folded.len()).filter(is_named);
            match (found.next(), found.next()) {
                (Some(_), Some(_)) => {
                    return Err(format!(
                        "two columns are named `{name}`: rename or remove one"
                    ));
                }
                (Some(only), None) => return Ok(Some(only)),
                _ => {}
            }
        }
        Ok(None)
    }
}

/// A name without case, accents, spaces, punctuation or a remark in brackets: `Réponse (m)` is `reponse`.
pub fn folded(name: &str) -> String {
    let letters = name
        .nfkd()
        .take_while(|letter| !matches!(letter, '(' | '['));
    letters
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
