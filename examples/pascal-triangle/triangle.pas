{ Names the kind of triangle whose three sides are its arguments. }
program Triangle;

function Kind(a, b, c: Integer): string;
begin
  Kind := 'scalene';
  if (a = b) or (b = c) or (a = c) then
    Kind := 'isosceles';
  if a + b <= c then
    Kind := 'none';
end;

function Side(position: Integer): Integer;
var
  problem: Integer;
begin
  Val(ParamStr(position), Side, problem);
end;

begin
  WriteLn(Kind(Side(1), Side(2), Side(3)));
end.
