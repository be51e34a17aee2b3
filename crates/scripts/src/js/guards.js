// Some built-in functions never look at the clock. They are refused work that would take them far too long.
kit => {
  const { patch, natives: { tick, refuse } } = kit;
  // More than fits into the memory of a script, so a longer array is mostly holes.
  const MAX_LENGTH = 2 ** 24;
  const MAX_COMPARISONS = 2 ** 30;

  function checkLength(array) {
    if (array?.length > MAX_LENGTH && typeof array !== 'string') refuse(`an array is longer than ${MAX_LENGTH}`);
  }

  const guarded = check => plain => function (...values) {
    check(this, values);
    return plain.apply(this, values);
  };
  const each = (names, change) => Object.fromEntries(names.split(' ').map(name => [name, change]));

  function flatten(target, source, depth) {
    Array.prototype.forEach.call(source, item => {
      if (depth >= 1 && Array.isArray(item)) flatten(target, item, depth - 1);
      else target.push(item);
    });
    return target;
  }

  function byText(a, b) {
    tick(undefined);
    const x = `${a}`, y = `${b}`;
    return x < y ? -1 : x > y ? 1 : 0;
  }

  patch(Array.prototype, {
    ...each('fill reverse shift unshift slice splice copyWithin toReversed toSpliced with', guarded(checkLength)),
    // These call themselves for the arrays inside.
    ...each('join toLocaleString', guarded(array => (tick(undefined), checkLength(array)))),
    ...each('sort toSorted', guarded((array, values) => {
      checkLength(array);
      if (array.length > 1000) values[0] ??= byText;
    })),
    concat: guarded((array, values) => [array, ...values].forEach(checkLength)),
    flat: () => function (depth = 1) { return flatten([], this, depth); },
    flatMap: () => function (change, self) { return flatten([], Array.prototype.map.call(this, change, self), 1); },
  });
  patch(Array, { from: guarded((_, [source]) => checkLength(source)) });
  patch(String, { raw: guarded((_, [template]) => checkLength(template?.raw)) });

  patch(String.prototype, {
    ...each('indexOf lastIndexOf includes split replace replaceAll', guarded((text, [sought]) => {
      if (typeof sought === 'string' && sought.length > 16 && (text.length - sought.length) * sought.length > MAX_COMPARISONS) {
        refuse(`a search for ${sought.length} characters among ${text.length} could take too long`);
      }
    })),
    // Putting accents in order takes the square of their number.
    ...each('normalize localeCompare', guarded((text, [other]) => {
      const isHeavy = part => part?.length > 1000 && /\p{M}{1000}/u.test(part);
      if (isHeavy(text) || isHeavy(other)) refuse('a letter has 1000 accents or more');
    })),
  });
}
