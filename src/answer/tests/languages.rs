//! French notation and words, and the cues of the other languages.

use super::*;

#[test]
fn a_unit_may_stand_inside_a_number() {
    assert_passes(
        true,
        &[
            ("7.25", "Le menu coûte 7€25."),
            ("7.25", "Il lui reste 7 € 25 en poche."),
            ("7.05", "Réponse : 7 euros 05"),
            ("7.25", "Réponse : **7 euros 25 centimes**"),
            ("7.25", "3 € 10 + 4 € 15 = 7 € 25"),
            ("7.25", "Total = 7€25"),
            ("1207.25", "Cela fait 1 207 € 25."),
            ("1.75", "Il mesure 1 m 75."),
            ("2.25", "Le colis pèse 2 kg 250."),
            ("7", "Il paie 7 € 12 fois."),
            ("9h05", "Le car part à 9 h 05."),
            ("09:05", "Réponse : 9 heures 05"),
            ("21h05", "It leaves at 9:05 pm."),
            ("2h15", "Le vol dure 2 h 15 min."),
            ("9", "Réponse : 9h00"),
            ("40", "À 9 h 05, il y a 40 élèves."),
        ],
    );
    assert_passes(
        false,
        &[
            ("725", "Le menu coûte 7€25."),
            ("75", "Réponse : 7€5"),
            ("7", "Il lui reste 7 euros 25."),
            ("9", "Le car part à 9 heures 05."),
            ("9", "Réponse : 9h05"),
            ("5", "Le car part à 9 h 05."),
            ("9", "Réponse : 9 heures et quart"),
            ("9", "Il est 9 heures moins le quart."),
            ("9:05 am", "Answer: 9:05 pm"),
        ],
    );
    assert_votes(true, &[("7 € 25", "7,25 €")]);
    assert_votes(
        false,
        &[
            ("Cela fait 7 € 25.", "Cela fait 7 € 75."),
            ("Il part à 9 h 05.", "Il part à 9 h 50."),
        ],
    );
}

#[test]
fn french_notation_has_its_value() {
    assert_passes(
        true,
        &[
            ("80000", "Le budget est de 80 k€."),
            ("80000", "Le budget est de 80 k euros."),
            ("1500000", "Réponse : 1,5 M€"),
            ("2000000000", "Réponse : 2 Md€"),
            ("0.00047", "On trouve 4,7.10^-4 mol."),
            ("0.00047", "Réponse : 4,7.10⁻⁴"),
            ("300000000", "Réponse : 3.10^8 m/s"),
            ("1.21", "\\boxed{1.10^2}"),
            ("(0.5, -3.25)", "Réponse : (0,5 ; -3,25)"),
            ("(0.5, 3)", "Le point cherché est (0,5 ; 3)."),
            ("\\{0.5, 3\\}", "\\boxed{\\{3 ; 0,5\\}}"),
        ],
    );
    assert_passes(
        false,
        &[
            ("80", "Le budget est de 80 k€."),
            ("(0, 5, 3)", "\\boxed{(0,5 ; 3)}"),
        ],
    );
}

#[test]
fn french_words_have_their_value() {
    assert_passes(
        true,
        &[
            ("21", "Réponse : vingt et un"),
            ("77", "Réponse : soixante-dix-sept"),
            ("91", "La réponse est quatre-vingt-onze."),
            ("80", "Quatre-vingts"),
            ("280", "La réponse est deux cent quatre-vingts billes."),
            ("1900", "mille neuf cents"),
            ("300000", "Réponse : trois cent mille"),
            ("2/3", "La réponse est deux tiers."),
            ("0.75", "Réponse : les trois quarts de la classe"),
            ("0.5", "C'est la moitié."),
            ("2.5", "Réponse : deux et demi"),
            ("faux", "Cette proposition est fausse."),
            ("vrai", "C'est vrai."),
            ("faux", "Faux, car 9 est impair."),
            ("72", "Il y a soixante-douze places."),
            ("0.3", "Réponse : trente pour cent"),
            ("Italie", "La réponse est l'Italie."),
            ("l’Écosse", "Ecosse"),
            ("Zola", "C'est Zola qui l'a écrit."),
            ("Espagne", "Il s'agit de l'Espagne."),
        ],
    );
    assert_passes(
        false,
        &[
            ("2", "La réponse est deux tiers."),
            ("3", "Réponse : 3 quarts"),
            ("60", "La réponse est soixante et un."),
            ("vrai", "Cette proposition n'est pas vraie."),
            ("vrai", "Cette proposition est fausse."),
            ("Zola", "Ce n'est pas Zola."),
        ],
    );
    assert_votes(true, &[("Vrai", "La phrase est vraie.")]);
}

#[test]
fn other_languages_announce_their_answers() {
    assert_passes(
        true,
        &[
            ("27", "Son 3 cajas de 9. La respuesta es 27, tras 2 pasos."),
            ("B", "La respuesta correcta es la B."),
            ("27", "Es sind 3 Kisten. Die Antwort lautet 27."),
            ("B", "Die richtige Antwort ist **B**."),
            ("2500000", "Antwort: 2,5 Millionen"),
            ("Roma", "La risposta corretta è Roma."),
            ("27", "Risposta finale: 27 (in 3 casse)"),
            ("27", "A resposta é 27. São 3 caixas."),
            ("B", "Resposta: letra B"),
            ("27", "一共3箱，所以答案是２７个。"),
            ("B", "答案：B。因为A不对。"),
            ("北京", "答案是北京。"),
            ("30000", "答案为3万元。"),
            ("27", "3箱あります。答えは27です。"),
            ("東京", "答えは東京です。"),
            ("B", "正解はBです。"),
            ("yes", "Sí, es primo."),
        ],
    );
    assert_passes(
        false,
        &[
            ("27", "La respuesta no es 27."),
            ("27", "Die Antwort ist nicht 27."),
            ("27", "Die Antwort ist 27 oder 28."),
            ("27", "La risposta è 27 o 28."),
            ("27", "La respuesta es más de 27."),
            ("27", "答案不是27。"),
            ("27", "答案是27或28。"),
            ("27", "答えは27ではありません。"),
            ("3", "答案是3万。"),
            ("3", "Lo siento, no puedo contar las 3 cajas."),
        ],
    );
    assert_votes(true, &[("答案是27。", "Antwort: 27")]);
}

#[test]
fn half_of_a_number_is_not_the_number() {
    assert_passes(
        false,
        &[
            ("20", "Il met 3 min 20."),
            ("7", "It is 3 over 7."),
            ("9", "Il est 9 heures moins dix."),
            ("9", "Réponse : 9 heures vingt"),
            ("5", "Réponse : 5 ‰"),
            ("45", "Réponse : 45 kEUR"),
        ],
    );
    assert_passes(
        true,
        &[
            ("1500000", "Réponse : un million et demi"),
            ("500000", "The answer is half a million."),
            ("7.25", "Réponse : 7 euros et 25 centimes"),
            ("5000", "\\boxed{\\$5k}"),
            ("œuf", "Réponse : un oeuf"),
        ],
    );
}
