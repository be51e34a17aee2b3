// RavenDB's null propagation. The rewritten script reads a property of a stand-in where it has null or undefined.
kit => {
  const standIn = get => new Proxy({}, { get: (_, key) => get(key) });
  const ofNull = standIn(() => null);
  const ofUndefined = standIn(key => (key === 'length' ? 0 : null));
  // What a skipped call gives to the rest of its chain, all of which is undefined.
  const skipped = standIn(() => undefined), stillSkipped = standIn(() => skipped);

  // These treat undefined as an empty array.
  const onEmpty = new Map([
    ['reduce reduceRight', (_, ...initial) => (initial.length > 0 ? initial[0] : null)],
    ['concat', first => first],
    ['includes some', () => false],
    ['every', () => true],
    ['indexOf lastIndexOf findIndex findLastIndex', () => -1],
    ['map filter flat flatMap slice splice sort reverse toSorted toReversed toSpliced with', () => []],
  ].flatMap(([names, method]) => names.split(' ').map(name => [name, method])));

  function methods(result) {
    const skip = () => result;
    const forNull = standIn(() => skip), forUndefined = standIn(key => onEmpty.get(key) ?? skip);
    return value => (value === undefined ? forUndefined : value === null || value === skipped ? forNull : value);
  }

  // `link` and `chain` are `read` and `call` for a result of which a property is read in turn.
  kit.helpers.read = value => value ?? (value === null ? ofNull : ofUndefined);
  kit.helpers.link = value => (value === skipped ? stillSkipped : value ?? (value === null ? ofNull : ofUndefined));
  kit.helpers.call = methods(undefined);
  kit.helpers.chain = methods(skipped);
  kit.helpers.parts = value => {
    if (value == null) throw new TypeError(`${value} cannot be destructured`);
    return value;
  };
  kit.helpers.iterable = value => {
    if (value == null) throw new TypeError(`for…of cannot loop over ${value}; write (list ?? []) where a list may be missing`);
    return value;
  };

  kit.patch(Array.prototype, {
    reduce: plain => function (...values) {
      return values.length < 2 && this.length === 0 ? null : plain.apply(this, values);
    },
  });
}
