export const load = () => ({
  late: new Promise((resolve) => setTimeout(resolve, 200, "Поезд прибывает в 東京")),
});
