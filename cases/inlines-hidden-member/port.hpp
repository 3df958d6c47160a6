struct Port {
  int id;
  int number() const;
  int next() const;
};
