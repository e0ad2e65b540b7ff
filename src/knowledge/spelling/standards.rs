//! The terms of the W3C's vocabularies.

use crate::base::vocab::{OWL, RDF, RDFS, SH, XSD};

/// A vocabulary whose terms are fixed by a standard.
pub struct Standard {
    pub name: &'static str,
    /// The prefix that is customary for the namespace.
    pub prefix: &'static str,
    pub namespace: &'static str,
    /// The local names, with spaces between them.
    terms: &'static str,
}

impl Standard {
    pub fn terms(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.terms.split_whitespace()
    }

    pub fn has(&self, local: &str) -> bool {
        let is_number = |digits: &str| digits.parse::<u64>().is_ok();
        let is_membership = self.namespace == RDF && local.strip_prefix('_').is_some_and(is_number);
        // The namespace alone names the vocabulary itself.
        local.is_empty() || is_membership || self.terms().any(|term| term == local)
    }
}

pub static STANDARDS: [Standard; 7] = [
    Standard {
        name: "RDF",
        prefix: "rdf",
        namespace: RDF,
        terms: "type Property Statement subject predicate object Bag Seq Alt value List nil first rest XMLLiteral HTML
            JSON langString dirLangString PlainLiteral langRange CompoundLiteral language direction reifies",
    },
    Standard {
        name: "RDF Schema",
        prefix: "rdfs",
        namespace: RDFS,
        terms: "Resource Class Literal Datatype Container ContainerMembershipProperty Proposition subClassOf
            subPropertyOf domain range label comment seeAlso isDefinedBy member",
    },
    Standard {
        name: "OWL",
        prefix: "owl",
        namespace: OWL,
        terms: "AllDifferent AllDisjointClasses AllDisjointProperties Annotation AnnotationProperty AsymmetricProperty
            Axiom Class DataRange DatatypeProperty DeprecatedClass DeprecatedProperty FunctionalProperty
            InverseFunctionalProperty IrreflexiveProperty NamedIndividual NegativePropertyAssertion Nothing
            ObjectProperty Ontology OntologyProperty ReflexiveProperty Restriction SymmetricProperty Thing
            TransitiveProperty allValuesFrom annotatedProperty annotatedSource annotatedTarget assertionProperty
            backwardCompatibleWith bottomDataProperty bottomObjectProperty cardinality complementOf
            datatypeComplementOf deprecated differentFrom disjointUnionOf disjointWith distinctMembers equivalentClass
            equivalentProperty hasKey hasSelf hasValue imports incompatibleWith intersectionOf inverseOf maxCardinality
            maxQualifiedCardinality members minCardinality minQualifiedCardinality onClass onDataRange onDatatype
            onProperties onProperty oneOf priorVersion propertyChainAxiom propertyDisjointWith qualifiedCardinality
            rational real sameAs someValuesFrom sourceIndividual targetIndividual targetValue topDataProperty
            topObjectProperty unionOf versionIRI versionInfo withRestrictions",
    },
    Standard {
        name: "XML Schema",
        prefix: "xsd",
        namespace: XSD,
        terms: "anyType anySimpleType anyAtomicType anyURI base64Binary hexBinary boolean decimal double float integer
            long int short byte nonNegativeInteger positiveInteger nonPositiveInteger negativeInteger unsignedLong
            unsignedInt unsignedShort unsignedByte date dateTime dateTimeStamp time duration dayTimeDuration
            yearMonthDuration gDay gMonth gMonthDay gYear gYearMonth string normalizedString token language Name NCName
            NMTOKEN NMTOKENS ID IDREF IDREFS ENTITY ENTITIES QName NOTATION length minLength maxLength pattern
            enumeration whiteSpace minInclusive minExclusive maxInclusive maxExclusive totalDigits fractionDigits
            assertions explicitTimezone",
    },
    Standard {
        name: "SHACL",
        prefix: "sh",
        namespace: SH,
        terms: "Shape NodeShape PropertyShape targetClass targetNode targetObjectsOf targetSubjectsOf message severity
            deactivated NodeKind BlankNode BlankNodeOrIRI BlankNodeOrLiteral IRI IRIOrLiteral Literal ValidationReport
            conforms result shapesGraphWellFormed AbstractResult ValidationResult Severity Info Violation Warning detail
            focusNode resultMessage resultPath resultSeverity sourceConstraint sourceShape sourceConstraintComponent
            value shapesGraph suggestedShapesGraph entailment path inversePath alternativePath zeroOrMorePath
            oneOrMorePath zeroOrOnePath and class closed ignoredProperties datatype disjoint equals hasValue in
            languageIn lessThan lessThanOrEquals maxCount maxExclusive maxInclusive maxLength minCount minExclusive
            minInclusive minLength node nodeKind not or pattern flags property qualifiedMaxCount qualifiedMinCount
            qualifiedValueShape qualifiedValueShapesDisjoint uniqueLang xone defaultValue description group name order
            PropertyGroup

            ConstraintComponent AndConstraintComponent ClassConstraintComponent ClosedConstraintComponent
            DatatypeConstraintComponent DisjointConstraintComponent EqualsConstraintComponent
            HasValueConstraintComponent InConstraintComponent LanguageInConstraintComponent LessThanConstraintComponent
            LessThanOrEqualsConstraintComponent MaxCountConstraintComponent MaxExclusiveConstraintComponent
            MaxInclusiveConstraintComponent MaxLengthConstraintComponent MinCountConstraintComponent
            MinExclusiveConstraintComponent MinInclusiveConstraintComponent MinLengthConstraintComponent
            NodeConstraintComponent NodeKindConstraintComponent NotConstraintComponent OrConstraintComponent
            PatternConstraintComponent PropertyConstraintComponent QualifiedMaxCountConstraintComponent
            QualifiedMinCountConstraintComponent UniqueLangConstraintComponent XoneConstraintComponent
            SPARQLConstraintComponent ExpressionConstraintComponent JSConstraintComponent

            Parameterizable parameter labelTemplate Parameter optional validator nodeValidator propertyValidator
            Validator SPARQLAskValidator SPARQLSelectValidator SPARQLExecutable SPARQLAskExecutable ask
            SPARQLConstructExecutable construct SPARQLSelectExecutable select SPARQLUpdateExecutable update prefixes
            PrefixDeclaration declare prefix namespace sparql SPARQLConstraint target Target TargetType SPARQLTarget
            SPARQLTargetType Function returnType SPARQLFunction resultAnnotation ResultAnnotation annotationProperty
            annotationValue annotationVarName this filterShape nodes intersection union expression values Rule rule
            condition TripleRule subject predicate object SPARQLRule js JSExecutable JSTarget JSTargetType JSConstraint
            jsFunctionName jsLibrary jsLibraryURL JSFunction JSLibrary JSRule JSValidator",
    },
    Standard {
        name: "SWRL",
        prefix: "swrl",
        namespace: "http://www.w3.org/2003/11/swrl#",
        terms:
            "Imp Variable Builtin Atom AtomList ClassAtom DataRangeAtom IndividualPropertyAtom DatavaluedPropertyAtom
            SameIndividualAtom DifferentIndividualsAtom BuiltinAtom body head argument1 argument2 arguments builtin
            classPredicate propertyPredicate dataRange",
    },
    Standard {
        name: "SKOS",
        prefix: "skos",
        namespace: "http://www.w3.org/2004/02/skos/core#",
        terms:
            "Concept ConceptScheme Collection OrderedCollection inScheme hasTopConcept topConceptOf prefLabel altLabel
            hiddenLabel notation note changeNote definition editorialNote example historyNote scopeNote semanticRelation
            broader narrower related broaderTransitive narrowerTransitive member memberList mappingRelation broadMatch
            narrowMatch relatedMatch exactMatch closeMatch",
    },
];
