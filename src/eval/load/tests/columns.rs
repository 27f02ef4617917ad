//! What the columns of a question file mean.

use serde_json::json;

use super::*;
use crate::eval::options::GoldForm;

fn no_flags() -> ColumnOptions {
    ColumnOptions::default()
}

fn template(text: &str) -> ColumnOptions {
    ColumnOptions {
        template: Some(text.into()),
        ..no_flags()
    }
}

fn gold_form(form: GoldForm) -> ColumnOptions {
    ColumnOptions {
        gold_form: Some(form),
        ..no_flags()
    }
}

#[test]
fn options_read_alike_wherever_they_are_kept() {
    let birds = ["Wren", "Emu", "Kite"];
    let labelled = [
        json!({"label": "1", "text": "Wren"}),
        json!({"label": "2", "text": "Emu"}),
        json!({"label": "3", "text": "Kite"}),
    ];
    let rows = [
        json!({"question": "Flightless?", "choices": birds, "answer": 1}),
        json!({"question": "Flightless?", "options": birds, "answer": "emu"}),
        json!({"question": "Flightless?", "options": ["A)Wren", "B)Emu", "C)Kite"], "correct": "B"}),
        json!({"question": "Flightless?", "options": {"B": "Emu", "A": "Wren", "C": "Kite"}, "gold": "(b)"}),
        json!({"question": "Flightless?", "choices": {"text": birds, "label": ["A", "B", "C"]}, "answerKey": "B"}),
        json!({"question": {"stem": "Flightless?", "choices": labelled}, "answerKey": "2"}),
        json!({"input": "Flightless?", "choices": birds, "ideal": ["B", "Emu"]}),
        json!({"question": "Flightless?", "answers": birds, "correct": 1}),
    ];
    let tables = [
        "question,A,B,C,D,answer\nFlightless?,Wren,Emu,Kite,,B",
        "Choix B;Choix A;Choix C;Question;Réponse\nEmu;Wren;Kite;Flightless?;B) Emu",
        "question,option1,option2,option3,answer\nFlightless?,Wren,Emu,Kite,2",
        "question,choices,answer\nFlightless?,\"['Wren' 'Emu' 'Kite']\",1",
        "question,choices,answer\nFlightless?,Wren | Emu | Kite,Emu",
        "question,choices,answer\nFlightless?,\"a ) Wren , b ) Emu , c ) Kite\",b",
        "question,opt1,opt2,opt3,answer\nFlightless?,Wren,Emu,Kite,B - Emu",
        "question,choices,answerKey\nFlightless?,\"{'text': array(['Wren', 'Emu', 'Kite'],\n \
         dtype=object), 'label': array(['A', 'B', 'C'], dtype='<U1')}\",B",
    ];
    let files = rows.map(|row| row.to_string()).into_iter();
    for file in files.chain(tables.map(String::from)) {
        let sent = "Flightless?\n\nA. Wren\nB. Emu\nC. Kite";
        assert_eq!(read(&file), [[sent, "B (Emu)"]], "{file}");
    }
}

#[test]
fn the_whole_file_settles_how_options_are_counted() {
    let file = |golds: [&str; 2]| {
        let rows = golds.map(|gold| format!("q,x,y,z,{gold}\n"));
        format!("question,A,B,C,answer\n{}", rows.concat())
    };
    assert_eq!(golds(file(["1", "0"])), ["B (y)", "A (x)"]);
    assert_eq!(golds(file(["1", "3"])), ["A (x)", "C (z)"]);
    assert_eq!(golds(file(["A and C", "BC"])), ["A, C", "B, C"]);
    assert_refused(
        file(["1", "2"]),
        no_flags(),
        "--gold-form from-zero or from-one",
    );
    assert_eq!(
        read_with(file(["1", "2"]), gold_form(GoldForm::FromOne))[1][1],
        "B (y)"
    );
    assert_refused(
        file(["A", "E"]),
        no_flags(),
        "line 3: the gold answer \"E\" is none",
    );
    assert_refused(
        "question,choices,gold\nq,2|3|4,2",
        no_flags(),
        "--gold-form text or",
    );
    for typed in [json!("x|y|z"), json!("2|3|4"), json!([2, 3, 4])] {
        let row = json!({"question": "q", "choices": typed, "gold": 2});
        assert_refused(row.to_string(), no_flags(), "--gold-form");
    }
    assert!(notes("question,choices,gold\nq,['x' 'y' 'z'],2").contains("counted from 0"));
}

#[test]
fn a_comma_inside_a_number_separates_no_options() {
    for options in ["1,5 / 2,5", "1,5, 2,5"] {
        let row = json!({"question": "q", "choices": options, "gold": "B"});
        assert_eq!(golds(row.to_string()), ["B (2,5)"]);
    }
}

#[test]
fn options_are_never_dropped_in_silence() {
    let misspelt = "question,A,B,C,answer\nq,x,y,z,x\nq,x,y,z,z\nq,x,y,z,w";
    assert_refused(
        misspelt,
        no_flags(),
        "line 4: the gold answer \"w\" is none",
    );
    let unknown = "question,first,second,third,answer\nq,x,y,z,C";
    assert_refused(unknown, no_flags(), "list no options");
    assert_eq!(golds("question,topic,answer\nWhich vitamin?,food,C"), ["C"]);
    let beside = "Question,Correct Answer,Incorrect Answer 1\nq,x,y";
    assert!(notes(beside).contains("`Incorrect Answer 1` is not sent"));
}

#[test]
fn what_only_looks_like_options_is_left_alone() {
    assert_eq!(
        read("question,a,b,gold\n20 + 30?,20,30,50"),
        [["20 + 30?", "50"]]
    );
    let of_two_models = "question,gold,answer1,answer2\nq,x,x,y\nr,x,y,z";
    assert_eq!(read(of_two_models), [["q", "x"], ["r", "x"]]);
    let listed = "question,choices,gold\nPick (A) x (B) y,x|y,B\nPick 1. x 2. y,x|y,2";
    assert_eq!(
        read(listed),
        [["Pick (A) x (B) y", "B (y)"], ["Pick 1. x 2. y", "2"]]
    );
}

#[test]
fn a_passage_and_an_instruction_are_sent_in_one_order() {
    for file in [
        "Question,Passage,Instruction,gold\nWho?,Ana left.,Be brief.,Ana",
        "Consigne;Contexte;Question;Réponse\nBe brief.;Ana left.;Who?;Ana",
    ] {
        assert_eq!(read(file), [["Be brief.\n\nAna left.\n\nWho?", "Ana"]]);
    }
    assert_eq!(
        read("input,instruction,output\n4,Double it.,8")[0][0],
        "Double it.\n\n4"
    );
    assert_eq!(
        read("question,context,gold\nAna left. Who?,Ana left.,Ana")[0][0],
        "Ana left. Who?"
    );
    let for_training = "instruction,output,text\nDouble 4.,8,Task: Double 4. Reply: 8";
    assert_eq!(read(for_training), [["Double 4.", "8"]]);
    assert!(notes("question,code,gold\nq,\"x = 1\nx += 1\",2").contains("`code` is not sent"));
    let unknown = "question,minutes,gold\nWho?,Ana left the room before the vote,Ana";
    assert!(notes(unknown).contains("`minutes` is not sent"));
}

#[test]
fn a_chat_is_sent_without_its_closing_answer() {
    let messages = json!([
        {"role": "system", "content": "Count."},
        {"role": "user", "content": "Legs of a crab?"},
        {"role": "assistant", "content": "10"},
    ]);
    let in_a_cell = messages.to_string().replace('"', "\"\"");
    for file in [
        json!({"messages": messages}).to_string(),
        format!("input,ideal\n\"{in_a_cell}\",10"),
        "system_prompt,question,gold\nCount.,Legs of a crab?,10".into(),
    ] {
        assert_eq!(
            read(&file),
            [["system: Count.\nuser: Legs of a crab?", "10"]]
        );
    }
}

#[test]
fn several_answers_are_accepted_where_the_file_says_so() {
    for file in [
        json!({"question": "q", "gold": ["UK", "Britain"]}).to_string(),
        json!({"question": "q", "answers": {"text": ["UK", "Britain"], "answer_start": [0, 9]}})
            .to_string(),
        "question,answers\nq,\"['UK', 'Britain']\"".into(),
        "question,accepted answers\nq,UK | Britain".into(),
    ] {
        assert_eq!(golds(&file), ["UK or Britain"], "{file}");
    }
    assert!(notes(r#"{"question": "q", "gold": ["a", "b"]}"#).contains("Any item"));
    let tags = json!({"question": "q", "labels": ["late", "rude"]}).to_string();
    assert_refused(tags, no_flags(), "--gold-form any");
    let unsure = "question,gold\nq,\"[\"\"UK\"\", \"\"Britain\"\"]\"";
    assert_eq!(golds(unsure), [r#"["UK", "Britain"]"#]);
    assert!(notes(unsure).contains("--gold-form any"));
    assert_eq!(
        read_with(unsure, gold_form(GoldForm::Any))[0][1],
        "UK or Britain"
    );
}

#[test]
fn a_worked_solution_gives_its_result_and_other_answers_stay_whole() {
    for (gold, result) in [
        (
            r"Half of one is $\boxed{\frac{1}{2}}$, as wanted.",
            r"\frac{1}{2}",
        ),
        ("Each has 4 legs, so there are 3 * 4 = 12 legs.", "12"),
        ("Count them all. The answer is 9.", "9"),
        ("He had 7 pens and found 2 more, so he has 9 pens.", "9"),
        (
            "x = 1 or x = 2 or x = 3 or x = 4",
            "x = 1 or x = 2 or x = 3 or x = 4",
        ),
        ("equals: 9", "9"),
        ("y = 2x + 1", "y = 2x + 1"),
        ("The crew of Apollo 11", "The crew of Apollo 11"),
        ("python", "python"),
        ("ratio: 3", "ratio: 3"),
    ] {
        assert_eq!(
            golds(json!({"question": "q", "gold": gold}).to_string()),
            [result]
        );
    }
    for rule in [
        "javascript: output > 3",
        "similar(0.8): Oslo",
        "not-contains: Oslo",
    ] {
        assert_refused(
            format!("question,gold\nq,{rule}"),
            no_flags(),
            "rule, which cannot",
        );
    }
}

#[test]
fn a_template_makes_the_question_and_cells_stay_text() {
    let file = "Tickets\nObjet du mail;body;kind;Équipe\nLate;{{ 7 * 7 }};bug;post";
    let flags = |text: &str| ColumnOptions {
        gold: Some("equipe".into()),
        ..template(text)
    };
    let expected = [["Late\n{{ 7 * 7 }} (BUG)", "post"]];
    let text = r"{{ Objet du mail }}\n{{body}} ({{ kind | upper }})";
    assert_eq!(read_with(file, flags(text)), expected);
    assert_refused(
        file,
        flags("{{ bdy }}"),
        "`bdy`, which --template uses; line 2 has",
    );
    assert_refused(file, flags("{{ Équipe }}"), "would send the gold answer");
    assert_refused(file, flags("{body}"), "uses no column");
    assert_refused(file, flags("{{ body"), "--template");
    assert_refused(file, no_flags(), "--gold COLUMN");

    let sparse = r#"{"head": "a", "gold": 1} {"head": "b", "tail": "c", "gold": 2}"#;
    let both = read_with(sparse, template("{{ head }} {{ tail }}"));
    assert_eq!(both, [["a", "1"], ["b c", "2"]]);
    assert_refused(
        sparse,
        template("{{ head }} {{ tial }}"),
        "no column `tial`",
    );
}

#[test]
fn a_template_must_send_the_options_that_the_answer_points_to() {
    let row = json!({"ctx": "She dives", "endings": ["in", "up"], "label": 0}).to_string();
    assert_refused(
        &row,
        template("{{ ctx }}"),
        "`endings`, which the model would not see",
    );
    let read = read_with(&row, template("{{ ctx }}\n{{ endings }}"));
    assert_eq!(read, [["She dives\nA. in\nB. up", "A (in)"]]);
    let looped = template("{% for end in endings %}{{ ctx }} {{ end }}? {% endfor %}");
    assert_eq!(read_with(&row, looped)[0][0], "She dives in? She dives up?");
}

#[test]
fn the_preview_shows_the_question_its_answer_and_what_is_left_out() {
    let file = "topic,question,A,B,gold\nbirds,Flightless?,Wren,Emu,B";
    let preview = load_with("q.csv", file, no_flags()).unwrap().preview;
    let expected = "The first question (line 2) is sent as:\n  | Flightless?\n  | \n  | A. Wren\n  \
                    | B. Emu\nExpected: B (Emu)\nColumns left out: `topic`\n";
    assert_eq!(preview, expected);
}
