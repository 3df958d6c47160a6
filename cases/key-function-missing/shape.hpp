struct Shape {
  virtual void draw(); // the key function
  virtual int sides() { return 4; }
};
